"""The error that blames a skill, or a request about one."""


class SkillError(ValueError):
    """A skill is malformed, missing or refused. The message names it and the fault."""
