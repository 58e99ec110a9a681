"""Azure resource IDs. Their letter case varies between replies, so they compare by `key`."""

from dataclasses import dataclass

FLEETS = "Microsoft.ContainerService/fleets"
HUB_GROUP_PREFIX, HUB_NAME_SUFFIX = "/resourcegroups/fl_", "/managedclusters/hub"


@dataclass(frozen=True, slots=True)
class ResourceId:
    """`/subscriptions/S/resourceGroups/G/providers/NAMESPACE/TYPE/NAME[/TYPE/NAME]`"""

    text: str

    def __str__(self) -> str:
        return self.text

    @classmethod
    def of_fleet(cls, subscription: str, resource_group: str, name: str) -> ResourceId:
        group = f"/subscriptions/{subscription}/resourceGroups/{resource_group}"
        return cls(f"{group}/providers/{FLEETS}/{name}")

    @property
    def key(self) -> str:
        return self.text.lower()

    @property
    def subscription(self) -> str:
        return self._part(2).lower()

    @property
    def resource_group(self) -> str:
        return self._part(4)

    @property
    def type(self) -> str:
        return f"{self._part(6)}/{self._part(7)}".lower()

    @property
    def names(self) -> list[str]:
        """The resource's name after those of its parents."""
        return self.text.split("/")[8::2]

    @property
    def name(self) -> str:
        return self.text.rpartition("/")[2]

    @property
    def collection(self) -> str:
        return self.text.split("/")[-2].lower()

    @property
    def parent(self) -> ResourceId:
        return ResourceId(self.text.rsplit("/", 2)[0])

    @property
    def is_hub_cluster(self) -> bool:
        """Azure names a fleet's hub cluster `hub`, in a resource group that starts with `FL_`."""
        return HUB_GROUP_PREFIX in self.key and self.key.endswith(HUB_NAME_SUFFIX)

    def _part(self, index: int) -> str:
        parts = self.text.split("/")
        return parts[index] if index < len(parts) else ""


def within(key: str, scope: str) -> bool:
    """Whether `key` is `scope` or lies under it. The empty scope holds everything."""
    return not scope or key == scope or key.startswith(f"{scope}/")
