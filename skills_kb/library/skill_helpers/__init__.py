"""Functions that blocks share. `Skill.code` copies in those that a block uses, so it runs without them."""
