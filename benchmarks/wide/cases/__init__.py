"""The cases, by section."""

from wide.cases import analysis, commands, estimators, files, maps, matlab, pictures

SECTIONS = {
    "maps": maps.CASES,
    "estimators": estimators.CASES,
    "analysis": analysis.CASES,
    "selforg": matlab.CASES,
    "files": files.CASES,
    "pictures": pictures.CASES,
    "commands": commands.CASES,
}
