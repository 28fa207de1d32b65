"""What a load read, kept and left out."""

from dataclasses import dataclass, field
from pathlib import Path

from oqa.kbs.errors import OqaError

LISTED_LINES = 10


@dataclass(frozen=True)
class SkippedLine:
    path: Path
    line: int
    reason: str

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.reason}"


@dataclass
class FileReport:
    """A file of a load, and the tally that its reader keeps.

    A row that was read is malformed (skipped), or holds nothing worth asking about (ignored), or is kept.
    """

    path: Path
    source: str
    format: str = ""
    strict: bool = False
    read: int = 0
    skipped: int = 0
    ignored: int = 0
    facts: int = 0
    passages: int = 0
    notes: list[str] = field(default_factory=list)
    skipped_lines: list[SkippedLine] = field(default_factory=list)

    @property
    def kept(self) -> int:
        return self.read - self.skipped - self.ignored

    def skip(self, line: int, reason: str) -> None:
        skipped = SkippedLine(self.path, line, reason)
        if self.strict:
            raise OqaError(f"{skipped}; mend the line, or load without --strict to skip it")
        self.skipped += 1
        if len(self.skipped_lines) < LISTED_LINES:
            self.skipped_lines.append(skipped)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)


@dataclass(frozen=True)
class LoadReport:
    files: tuple[FileReport, ...]
    # Files of a loaded folder that hold no facts, each with the reason.
    passed_over: tuple[str, ...] = ()

    @property
    def read(self) -> int:
        return sum(file.read for file in self.files)

    @property
    def kept(self) -> int:
        return sum(file.kept for file in self.files)

    @property
    def skipped(self) -> int:
        return sum(file.skipped for file in self.files)

    @property
    def ignored(self) -> int:
        return sum(file.ignored for file in self.files)

    @property
    def facts(self) -> int:
        return sum(file.facts for file in self.files)

    @property
    def passages(self) -> int:
        return sum(file.passages for file in self.files)

    @property
    def skipped_lines(self) -> list[SkippedLine]:
        """The first few of each file."""
        return [line for file in self.files for line in file.skipped_lines]

    @property
    def notes(self) -> list[str]:
        return [*self.passed_over, *(f"{file.path}: {note}" for file in self.files for note in file.notes)]

    @property
    def warnings(self) -> list[str]:
        """The notes and the skipped lines, one message each."""
        messages = self.notes
        for file in self.files:
            messages += [f"skipped {line}" for line in sorted(file.skipped_lines, key=lambda line: line.line)]
            if unlisted := file.skipped - len(file.skipped_lines):
                messages.append(f"skipped {unlisted:,} more in {file.path}")
        return messages

    @property
    def summary(self) -> str:
        ignored = f", {self.ignored:,} ignored" if self.ignored else ""
        counts = [_count(self.facts, "fact")] if self.facts or not self.passages else []
        counts += [_count(self.passages, "passage")] if self.passages else []
        rows = f": {_count(self.read, 'row')} read, {self.kept:,} kept, {self.skipped:,} skipped{ignored}"
        return f"Loaded {' and '.join(counts)} from {_count(len(self.files), 'file')}{rows if self.read else ''}."

    def __str__(self) -> str:
        return "\n".join([*self.warnings, self.summary])


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
