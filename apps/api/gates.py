from datetime import datetime
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Role
from apps.api.approvals import ApprovalSerializer, VoteInput
from apps.api.base import RESOURCE, Comment, ResourceCollection
from apps.api.planner_shapes import FindingSerializer
from apps.runs import gate_checks, gates, rules, selectors
from apps.runs.filters import GateFilter
from apps.runs.models import Gate


class GateSerializer(serializers.ModelSerializer[Gate]):
    open = serializers.SerializerMethodField(help_text="Whether it can be approved now.")
    releases = serializers.SerializerMethodField(help_text="The members that it lets through.")

    blockers = serializers.SerializerMethodField(help_text="Among the members still to come.")
    checked_at = serializers.SerializerMethodField(help_text="When those clusters were read.")

    earliest_start = serializers.SerializerMethodField(help_text="If it were approved now.")
    approval = serializers.SerializerMethodField(help_text="Its votes and health checks.")

    class Meta:
        model = Gate
        fields = [
            *RESOURCE,
            *("fleet", "run", "state", "open", "type", "display_name", "stage", "group", "timing"),
            *("opened_at", "scheduled_for", "decision", "decided_by", "decided_at", "comment"),
            *(
                "releases",
                "blockers",
                "checked_at",
                "earliest_start",
                "approval",
                "approved_outside",
            ),
        ]

    def get_open(self, gate: Gate) -> bool:
        return rules.why_not_decide(gate) is None

    def get_releases(self, gate: Gate) -> list[str]:
        members = selectors.released_by(gate).members if self.get_open(gate) else []
        return [member.name for member in members]

    @extend_schema_field(FindingSerializer(many=True))
    def get_blockers(self, gate: Gate) -> Any:
        blockers = gate.run.reviewed.blockers if self.get_open(gate) else []
        return FindingSerializer(blockers, many=True).data

    @extend_schema_field(ApprovalSerializer(allow_null=True))
    def get_approval(self, gate: Gate) -> Any:
        if gate.approved_outside or not gate.standing:
            return None
        return ApprovalSerializer(gate.ballot, context=self.context).data

    def get_earliest_start(self, gate: Gate) -> datetime | None:
        return gate_checks.earliest_start(gate) if self.get_open(gate) else None

    def get_checked_at(self, gate: Gate) -> datetime | None:
        return gate.run.reviewed.listed_at if self.get_open(gate) else None


class Gates(ResourceCollection):
    model = Gate
    serializer_class = GateSerializer
    filterset_class = GateFilter
    ordering_fields = ["id", "opened_at"]
    writer = Role.APPROVER
    writers = {"override": Role.ADMIN}

    def rows(self) -> QuerySet[Gate]:
        return selectors.gates_for(self.user)

    @extend_schema(request=VoteInput, responses={202: GateSerializer})
    @action(["post"], detail=True)
    def approve(self, request: Request, pk: str) -> Response:
        """One vote. Without a policy, one is enough."""
        return self.answer(
            gates.approve(self.get_object(), actor=self.user, **self.read(VoteInput))
        )

    @extend_schema(request=Comment, responses={202: GateSerializer})
    @action(["post"], detail=True)
    def override(self, request: Request, pk: str) -> Response:
        """An admin's emergency override. The comment is required, and it is announced."""
        return self.answer(gates.override(self.get_object(), actor=self.user, **self.read(Comment)))

    @extend_schema(request=Comment, responses={202: GateSerializer})
    @action(["post"], detail=True)
    def reject(self, request: Request, pk: str) -> Response:
        """Stop the run, and keep it from restarting until the gate is reopened."""
        return self.answer(gates.reject(self.get_object(), actor=self.user, **self.read(Comment)))

    @extend_schema(request=Comment)
    @action(["post"], detail=True)
    def reopen(self, request: Request, pk: str) -> Response:
        """Withdraw a rejection. The comment is required."""
        gate = gates.reopen(self.get_object(), actor=self.user, **self.read(Comment))
        return self.answer(gate, status.HTTP_200_OK)
