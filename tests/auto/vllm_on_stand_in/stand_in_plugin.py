"""vLLM asks for this while it is still importing itself, so nothing of vLLM can be imported here."""


def name_platform():
    return "stand_in_platform.StandInPlatform"
