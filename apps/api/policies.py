from typing import Any

from django.db.models import Count, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Role
from apps.api.base import Collection, Input
from apps.approvals import policies
from apps.approvals.models import Check, Policy

POLICY = [
    *("name", "scope", "stage", "approvals", "approvers", "requester_may_approve", "needs_ticket"),
    *("instructions", "vote_hours", "approve_start"),
    *("needs_verified", "needs_no_blocker", "checks", "automatic"),
]
CHECK = ["name", "kind", "expected_text", "query", "comparison", "threshold", "period_minutes"]


class PolicyInput(Input, serializers.ModelSerializer[Policy]):
    name = serializers.CharField(max_length=80)
    approvers = serializers.ListField(child=serializers.CharField(), required=False, max_length=200)
    checks = serializers.PrimaryKeyRelatedField(
        many=True,
        required=False,
        queryset=Check.objects.all(),
        pk_field=serializers.IntegerField(min_value=1, max_value=2**63 - 1),
    )

    class Meta:
        model = Policy
        fields = POLICY


class PolicySerializer(serializers.ModelSerializer[Policy]):
    protected_clusters = serializers.IntegerField()

    class Meta:
        model = Policy
        fields = ["id", *POLICY, "protected_clusters"]


class Policies(Collection):
    model = Policy
    serializer_class = PolicySerializer
    writer = Role.ADMIN

    def rows(self) -> QuerySet[Policy]:
        rows = policies.policies_for(self.user).annotate(protected_clusters=Count("protections"))
        return rows.order_by("name").prefetch_related("checks")

    @extend_schema(request=PolicyInput, responses={201: PolicySerializer})
    def create(self, request: Request) -> Response:
        policy = policies.save_policy(Policy(), actor=self.user, **self.read(PolicyInput))
        return self.answer(policy, status.HTTP_201_CREATED)

    @extend_schema(request=PolicyInput)
    def partial_update(self, request: Request, pk: str) -> Response:
        fields = self.read(PolicyInput, partial=True)
        policy = policies.save_policy(self.get_object(), actor=self.user, **fields)
        return self.answer(policy, status.HTTP_200_OK)

    def destroy(self, request: Request, pk: str) -> Response:
        policies.delete_policy(self.get_object(), actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=None)
    @action(["post"], detail=True)
    def reset(self, request: Request, pk: str) -> Response:
        """Stop protecting the clusters that the policy's stage no longer holds."""
        policy = policies.reset_protection(self.get_object(), actor=self.user)
        return self.answer(policy, status.HTTP_200_OK)


class CheckInput(Input, serializers.ModelSerializer[Check]):
    name = serializers.CharField(max_length=80)
    url = serializers.CharField(max_length=2000, help_text="Stored encrypted, and never shown.")
    authorization = serializers.CharField(max_length=4000, required=False, allow_blank=True)

    class Meta:
        model = Check
        fields = [*CHECK, "url", "authorization"]


class CheckSerializer(serializers.ModelSerializer[Check]):
    class Meta:
        model = Check
        fields = ["id", *CHECK, "host"]


class Checks(Collection):
    model = Check
    serializer_class = CheckSerializer
    writer = Role.ADMIN

    def rows(self) -> QuerySet[Any]:
        self.user.require(Role.ADMIN)
        return Check.objects.all()

    @extend_schema(request=CheckInput, responses={201: CheckSerializer})
    def create(self, request: Request) -> Response:
        check = policies.save_check(Check(), actor=self.user, **self.read(CheckInput))
        return self.answer(check, status.HTTP_201_CREATED)

    @extend_schema(request=CheckInput)
    def partial_update(self, request: Request, pk: str) -> Response:
        fields = self.read(CheckInput, partial=True)
        check = policies.save_check(self.get_object(), actor=self.user, **fields)
        return self.answer(check, status.HTTP_200_OK)

    def destroy(self, request: Request, pk: str) -> Response:
        policies.delete_check(self.get_object(), actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)
