from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Role
from apps.api.base import Collection, Comment
from apps.approvals import ballots, selectors
from apps.approvals.models import Ballot, Vote
from apps.approvals.standing import Standing
from apps.campaigns.approval_steps import get_campaign_request
from apps.planning.health import FAIL, INCONCLUSIVE, PARTIAL, PASS


class VoteInput(Comment):
    ticket = serializers.CharField(max_length=200, allow_blank=True, default="")
    digest = serializers.CharField(
        default="", help_text="Refuse if the plan is no longer this one."
    )


class VoteSerializer(serializers.ModelSerializer[Vote]):
    voter = serializers.CharField(source="voter_name")

    class Meta:
        model = Vote
        fields = ["voter", "at", "comment", "ticket", "digest"]


class TallySerializer(serializers.Serializer[Any]):
    policy = serializers.IntegerField(source="policy.pk", allow_null=True)
    needed = serializers.IntegerField(source="rule.approvals")
    voters = serializers.ListField(child=serializers.CharField(), help_text="Whose votes count.")
    automatic = serializers.BooleanField()
    instructions = serializers.CharField(source="policy.instructions", default="")


class CheckResultSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    verdict = serializers.ChoiceField([PASS, PARTIAL, FAIL, INCONCLUSIVE])
    detail = serializers.CharField()
    at = serializers.DateTimeField(allow_null=True)


class RequestedClusterSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    kubernetes_version = serializers.CharField(help_text="Its current version. Empty if unknown.")


class RequestedStepSerializer(serializers.Serializer[Any]):
    upgrade_type = serializers.CharField(source="step.upgrade_type")
    kubernetes_version = serializers.CharField(source="step.kubernetes_version")
    strategy = serializers.IntegerField(source="step.strategy_id", allow_null=True)
    clusters = RequestedClusterSerializer(many=True)


class CampaignRequestSerializer(serializers.Serializer[Any]):
    start_at = serializers.DateTimeField(allow_null=True)
    steps = RequestedStepSerializer(many=True)


class ApprovalSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField(source="ballot.pk")
    kind = serializers.ChoiceField(Ballot.Kind.choices, source="ballot.kind")
    subject = serializers.CharField(source="ballot.subject", help_text="The ID of what it is for.")
    summary = serializers.CharField(source="ballot.summary")
    why = serializers.CharField(source="ballot.why")
    changes = serializers.SerializerMethodField()
    campaign = serializers.SerializerMethodField(help_text="What an open campaign request covers.")
    state = serializers.ChoiceField(Ballot.State.choices, source="ballot.state")
    count = serializers.CharField(help_text="Such as `1 of 2`.")
    why_not = serializers.SerializerMethodField(help_text="Why the caller cannot approve, if so.")
    digest = serializers.CharField(source="ballot.digest")
    requesters = serializers.ListField(source="ballot.requesters", child=serializers.CharField())
    needs_ticket = serializers.BooleanField()
    ticket = serializers.CharField()
    tallies = TallySerializer(many=True)
    votes = VoteSerializer(many=True)
    checks = CheckResultSerializer(many=True)
    overridden = serializers.BooleanField()
    created_at = serializers.DateTimeField(source="ballot.created_at")
    closed_at = serializers.DateTimeField(source="ballot.closed_at", allow_null=True)
    closed_by = serializers.CharField(source="ballot.closed_by")
    reason = serializers.CharField(source="ballot.reason")

    def to_representation(self, ballot: Ballot) -> dict[str, Any]:
        return super().to_representation(Standing(ballot))

    def get_changes(self, standing: Standing) -> list[str]:
        return selectors.changes_in(standing.ballot)

    @extend_schema_field(CampaignRequestSerializer(allow_null=True))
    def get_campaign(self, standing: Standing) -> Any:
        request = get_campaign_request(standing.ballot)
        return CampaignRequestSerializer(request).data if request else None

    def get_why_not(self, standing: Standing) -> str | None:
        return standing.why_not_vote(self.context["request"].user)


class Approvals(Collection):
    """Every request for approval: gates, and starts and changes that a policy holds."""

    model = Ballot
    serializer_class = ApprovalSerializer
    filterset_fields = ["kind", "state", "subject", "topic"]
    writer = Role.APPROVER
    writers = {"override": Role.ADMIN}

    def rows(self) -> QuerySet[Ballot]:
        return selectors.ballots_for(self.user).order_by("-id")

    @extend_schema(request=VoteInput, responses={202: ApprovalSerializer})
    @action(["post"], detail=True)
    def approve(self, request: Request, pk: str) -> Response:
        return self.answer(ballots.vote(self.get_object(), actor=self.user, **self.read(VoteInput)))

    @extend_schema(request=Comment, responses={202: ApprovalSerializer})
    @action(["post"], detail=True)
    def reject(self, request: Request, pk: str) -> Response:
        return self.answer(ballots.reject(self.get_object(), actor=self.user, **self.read(Comment)))

    @extend_schema(request=Comment, responses={202: ApprovalSerializer})
    @action(["post"], detail=True)
    def override(self, request: Request, pk: str) -> Response:
        """An admin's emergency override. The comment is required, and it is announced."""
        return self.answer(
            ballots.override(self.get_object(), actor=self.user, **self.read(Comment))
        )
