"""The skill format, the library, its index, retrieval, and distilling notebooks."""

from skills_kb.catalogue import Library
from skills_kb.errors import SkillError
from skills_kb.record import Record
from skills_kb.retrieval import Hit, Retriever, Situation
from skills_kb.skill import Skill

__all__ = ["Hit", "Library", "Record", "Retriever", "Situation", "Skill", "SkillError"]
