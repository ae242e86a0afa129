"""Serve a map from a pre-fork HTTP server, while one learner keeps it up to date.

The parent loads the map and forks workers that share a socket. It then learns from the stream
and saves now and then. Each worker reloads when the file has been replaced. Needs POSIX.
The sensors' readings are simulated.
"""

import json
import multiprocessing
import os
import sys
import tempfile
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import numpy as np

import csom

FEATURES = ["temperature", "pressure", "flow"]


class Latest:
    """The map in a file. Saving is atomic, so reloading needs no lock."""

    def __init__(self, path):
        self.path, self.stamp = path, None
        self.get()

    def get(self):
        status = os.stat(self.path)
        if (stamp := (status.st_ino, status.st_mtime_ns)) != self.stamp:
            self.map, self.stamp = csom.load(self.path).prepare(), stamp
        return self.map


class Classify(BaseHTTPRequestHandler):
    def do_POST(self):
        current = self.server.latest.get()
        try:
            event = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            code, answer = 200, {"unit": current.winner(event), "novelty": current.novelty(event)}
        except (TypeError, ValueError) as error:
            code, answer = 400, {"error": str(error)}
        self.send_response(code)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


def ask(server, event):
    connection = HTTPConnection(*server.server_address, timeout=30)
    connection.request("POST", "/", json.dumps(event))
    return json.load(connection.getresponse())


def draw(temperatures, first, served):
    from matplotlib import pyplot  # the server itself needs only NumPy

    figure, ax = pyplot.subplots(figsize=(6.5, 3), layout="constrained")
    ax.plot(temperatures, first, "o-", label="the first map")
    ax.plot(temperatures, served, "o-", label="the server's answer")
    ax.axhline(1, color="black", linewidth=0.8)
    ax.set(title="A usual event of each day", xlabel="The day's temperature", ylabel="Novelty")
    ax.legend()
    figure.savefig("serve.png")


def main(path):
    rng = np.random.default_rng(0)

    def readings(temperature):
        return rng.normal([temperature, 1000, 5], [2, 15, 0.5], (5000, 3))

    X = readings(20)
    trained = csom.SOM((10, 10), scale="standard", random_state=0).fit(X).map_
    first = trained.replace(feature_names=FEATURES).with_threshold(X)
    first.save(path)

    with HTTPServer(("127.0.0.1", 0), Classify) as server:
        server.latest = Latest(path)
        fork = multiprocessing.get_context("fork")
        workers = [fork.Process(target=server.serve_forever, daemon=True) for _ in range(2)]
        for worker in workers:
            worker.start()

        temperatures, served = range(21, 36), []
        events = [{"temperature": value, "pressure": 1000, "flow": None} for value in temperatures]
        print("A hot day, in spring:", ask(server, events[-1]))
        learner = csom.OnlineLearner(first, learning_rate=0.1, radius=1.5)
        for event in events:
            recent = readings(event["temperature"])
            for row in recent:
                learner.step(row)
            learner.snapshot().with_threshold(recent).save(path)
            served.append(ask(server, event)["novelty"])
        print("A hot day, in summer:", ask(server, events[-1]))

        for worker in workers:
            worker.terminate()
            worker.join()

    assert first.novelty(events[-1]) > 1 > max(served)
    draw(temperatures, [first.novelty(event) for event in events], served)


if __name__ == "__main__":
    if not hasattr(os, "fork"):
        sys.exit("this example needs fork")
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder, "model.csom"))
