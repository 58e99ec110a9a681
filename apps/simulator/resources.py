"""A stored resource that has an eTag."""

from dataclasses import dataclass, field
from datetime import datetime

from apps.simulator.wire import Document, compact, stamp


@dataclass(eq=False)
class Resource:
    id: str
    # Unique to this incarnation, so that a re-created resource never repeats an eTag.
    uid: str
    properties: Document = field(default_factory=dict)
    envelope: Document = field(default_factory=dict)
    system_data: Document = field(default_factory=dict)
    revision: int = 0

    @property
    def name(self) -> str:
        return self.id.rpartition("/")[2]

    @property
    def etag(self) -> str:
        return f'"{self.revision:08x}{self.uid[8:]}"'

    def touch(self) -> None:
        self.revision += 1

    def sign(self, author: str, now: datetime) -> None:
        kind = "User" if "@" in author else "Application"
        created = {"createdAt": stamp(now), "createdBy": author, "createdByType": kind}
        modified = {key.replace("created", "lastModified"): it for key, it in created.items()}
        self.system_data = created | self.system_data | modified
        self.touch()

    def document(self) -> Document:
        return compact(
            id=self.id,
            name=self.name,
            type="/".join(["Microsoft.ContainerService", *self.id.split("/")[7::2]]),
            eTag=self.etag,
            systemData=self.system_data or None,
            properties={"provisioningState": "Succeeded", **self.properties},
            **self.envelope,
        )
