"""Writes a strategy, or a whole fleet, in the format that a team keeps its infrastructure in."""

import json
from collections.abc import Callable
from dataclasses import dataclass

from apps.planning.errors import Invalid, Refused
from apps.planning.formats import aso, bicep, pulumi, terraform
from apps.planning.formats.losses import Losses
from apps.planning.formats.resources import Bundle, FleetDocuments, bundle_fleet, bundle_strategy
from apps.planning.formats.values import name_problem, suggestion
from apps.planning.ids import ResourceId
from apps.planning.strategy import Stages


@dataclass(frozen=True, slots=True)
class Export:
    text: str
    file_name: str
    media_type: str
    losses: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Format:
    label: str
    file_name: str
    media_type: str
    write: Callable[[Bundle], str]
    narrow: Callable[[Losses, Bundle], Bundle] = Losses.keep_everything


def _write_stages(bundle: Bundle) -> str:
    # Escaped to ASCII, because `az` on Windows and PowerShell's `>` each guess the encoding.
    return json.dumps({"stages": bundle.resources[0].stages}, indent=2) + "\n"


FORMATS = {
    "stages": Format(
        "Stages JSON", "{}.json", "application/json", _write_stages, Losses.keep_one_strategy
    ),
    "aso": Format(
        "Azure Service Operator YAML",
        "{}.yaml",
        "application/yaml",
        aso.write,
        Losses.keep_old_fields,
    ),
    "bicep": Format("Bicep", "{}.bicep", "text/plain", bicep.write),
    "terraform": Format("Terraform (azapi)", "{}.tf", "text/plain", terraform.write),
    "pulumi": Format(
        "Pulumi YAML", "Pulumi.yaml", "application/yaml", pulumi.write, Losses.keep_pulumi_fields
    ),
}


def export_strategy(
    name: str, stages: Stages, to: str, *, fleet_id: str = "", accept_loss: bool = False
) -> Export:
    """Without `fleet_id` the file asks for its fleet; without a name it is “strategy”."""
    if name and (problem := name_problem(name)):
        raise Invalid({"name": problem})
    fleet = ResourceId(fleet_id) if fleet_id else None
    return _export(bundle_strategy(name or "strategy", stages, fleet), to, accept_loss)


def export_fleet(documents: FleetDocuments, to: str, *, accept_loss: bool = False) -> Export:
    return _export(bundle_fleet(documents), to, accept_loss, documents)


def _export(
    bundle: Bundle, to: str, accept_loss: bool, documents: FleetDocuments | None = None
) -> Export:
    if to not in FORMATS:
        raise Invalid({"format": f"Unknown format. {suggestion(to, FORMATS)}"})
    target, losses = FORMATS[to], Losses()
    kept = target.narrow(losses, bundle)
    advice = "Accept the loss to export the rest."
    if losses.places:
        advice = "Accept the loss, or export as Bicep or Terraform, which hold every property."
    if documents:
        losses.record_skips(documents, kept)
    lost = losses.sentences()
    if not kept.resources:
        raise Refused(f"{target.label} holds a strategy, and this fleet has none.")
    if lost and not accept_loss:
        listed = "".join(f"- {loss}\n" for loss in lost)
        raise Refused(f"{target.label} cannot hold:\n{listed}{advice}")
    return Export(target.write(kept), target.file_name.format(kept.name), target.media_type, lost)
