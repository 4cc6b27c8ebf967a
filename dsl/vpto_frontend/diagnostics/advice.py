"""A failure with its remedy, kept apart so that the command line and the editor can each name their own option."""

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Advice:
    """Any exception may take one in place of its message. `str` gives the command line's wording."""

    cause: str
    # What to do on the command line. It follows the cause.
    hint: str = ""
    # What to do in an editor, in the imperative. It precedes the cause, and `{setting}` stands for the setting's name.
    remedy: str = ""
    # The editor's setting, such as "vpto.build.ptoas".
    setting: str = ""

    @staticmethod
    def of(error: Exception) -> "Advice":
        return next((each for each in error.args if isinstance(each, Advice)), None) or Advice(str(error))

    def __str__(self) -> str:
        return f"{self.cause}; {self.hint}" if self.hint else self.cause

    def about(self, subject: str) -> "Advice":
        return replace(self, cause=f"{subject}: {self.cause}")

    def remedy_naming(self, name: str = "") -> str:
        return self.remedy.replace("{setting}", name or f"`{self.setting}`")

    def for_editor(self) -> str:
        """Return the editor's wording, in the style of a diagnostic."""
        return f"{self.remedy_naming()}, because {self.cause}" if self.remedy else self.cause
