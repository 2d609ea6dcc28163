"""The releases that have been recorded, the oldest first."""

from pathlib import Path

FOLDER = Path(__file__).with_name("releases")
RELEASES = sorted((path.stem for path in FOLDER.glob("*.json")), key=lambda name: int(name[1:]))


def since(release):
    """Marks a test of something that earlier releases did not have."""

    def mark(test):
        test.first_release = release
        return test

    return mark
