from typing import Any

from django import forms

from apps.planning.formats.values import shown

MAX_PAIRS = 1000


class Pairs(forms.CharField):
    """Tags or labels, as one `name=value` a line."""

    def __init__(self, label: str, help_text: str = "One name=value a line.") -> None:
        widget = forms.Textarea({"rows": 3, "spellcheck": "false"})
        super().__init__(label=label, help_text=help_text, required=False, widget=widget)

    def prepare_value(self, value: Any) -> Any:
        return "\n".join(self._lines(value)) if isinstance(value, dict) else value

    def clean(self, value: Any) -> dict[str, str]:
        # A line left as it was keeps its pair, even if the name has "=" or the value has spaces.
        untouched = self._lines(self.initial or {})
        pairs: dict[str, str] = {}
        for line in filter(None, map(str.strip, super().clean(value).splitlines())):
            name, equals, text = line.partition("=")
            name, text = untouched.get(line, (name.strip(), text.strip()))
            if not equals:
                raise forms.ValidationError(f"“{shown(line)}” has no “=”. Write name=value.")
            if name in pairs:
                raise forms.ValidationError(f"“{shown(name)}” is given twice. Keep one.")
            if len(pairs) == MAX_PAIRS:
                raise forms.ValidationError(f"Give no more than {MAX_PAIRS:,} lines.")
            pairs[name] = text
        return pairs

    @staticmethod
    def _lines(pairs: dict[str, str]) -> dict[str, tuple[str, str]]:
        return {" ".join("=".join(pair).split()): pair for pair in sorted(pairs.items())}
