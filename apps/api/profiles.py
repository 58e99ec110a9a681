from dataclasses import replace
from functools import cached_property
from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.activity import OperationSerializer
from apps.api.base import RESOURCE, Input, ResourceCollection, Visible
from apps.fleets.models import Fleet
from apps.planning.channels import CHANNELS, IMAGE_SELECTIONS, Policy
from apps.runs import profile_runs
from apps.runs.profile_health import Checkup
from apps.strategies import profiles
from apps.strategies.filters import ProfileFilter
from apps.strategies.models import Profile, Strategy


class PolicyInput(Input):
    channel = serializers.ChoiceField(CHANNELS)
    target_kubernetes_version = serializers.CharField(required=False, allow_blank=True)
    long_term_support = serializers.BooleanField(required=False)
    node_image_selection = serializers.ChoiceField(
        IMAGE_SELECTIONS, required=False, allow_blank=True
    )
    disabled = serializers.BooleanField(required=False)


class NewProfileInput(PolicyInput):
    fleet = Visible(Fleet)
    name = serializers.CharField()
    strategy = Visible(Strategy, required=False, allow_null=True)


class EditProfileInput(PolicyInput):
    etag = serializers.CharField(required=False, help_text="The version that you saw.")


class TriggerSerializer(serializers.Serializer[Any]):
    at = serializers.DateTimeField(allow_null=True)
    status = serializers.CharField()
    versions = serializers.ListField(child=serializers.CharField())
    error = serializers.CharField()
    message = serializers.CharField()


class FlagSerializer(serializers.Serializer[Any]):
    code = serializers.CharField(help_text="behind, out_of_reach, no_strategy, racing or unknown")
    message = serializers.CharField()
    members = serializers.ListField(child=serializers.CharField())


class ChannelTargetSerializer(serializers.Serializer[Any]):
    upgrade_type = serializers.CharField(source="type")
    kubernetes_version = serializers.CharField(source="version", allow_null=True)


class ProfileSerializer(serializers.ModelSerializer[Profile]):
    target_kubernetes_version = serializers.CharField(source="policy.target_kubernetes_version")
    long_term_support = serializers.BooleanField(source="policy.long_term_support")
    node_image_selection = serializers.CharField(source="policy.node_image_selection")
    last_trigger = TriggerSerializer(allow_null=True)
    current_target = serializers.SerializerMethodField()
    flags = serializers.SerializerMethodField()
    planned_runs = serializers.SerializerMethodField()

    class Meta:
        model = Profile
        fields = [
            *(*RESOURCE, "fleet", "strategy", "channel", "disabled", "target_kubernetes_version"),
            *("long_term_support", "node_image_selection", "etag", "last_trigger"),
            *("current_target", "flags", "planned_runs"),
        ]

    @cached_property
    def checkup(self) -> Checkup:
        listed: Any = self.parent.instance if self.parent else [self.instance]
        return Checkup({profile.fleet for profile in listed})

    @extend_schema_field(ChannelTargetSerializer(allow_null=True))
    def get_current_target(self, profile: Profile) -> Any:
        target = self.checkup.of(profile).target
        return target and ChannelTargetSerializer(target).data

    @extend_schema_field(FlagSerializer(many=True))
    def get_flags(self, profile: Profile) -> Any:
        return FlagSerializer(self.checkup.of(profile).flags, many=True).data

    def get_planned_runs(self, profile: Profile) -> list[int]:
        return [run.pk for run in self.checkup.of(profile).planned_runs]


ACCEPTED = {202: ProfileSerializer}


class Profiles(ResourceCollection):
    model = Profile
    serializer_class = ProfileSerializer
    filterset_class = ProfileFilter

    def rows(self) -> QuerySet[Profile]:
        return Profile.objects.visible_to(self.user).select_related("fleet", "strategy")

    @extend_schema(request=NewProfileInput, responses=ACCEPTED)
    def create(self, request: Request) -> Response:
        """Create a profile. It first fires at the next release on its channel."""
        fields = self.read(NewProfileInput)
        fixed = {key: fields.pop(key, None) for key in ("fleet", "name", "strategy")}
        return self.answer(
            profiles.create_profile(policy=Policy(**fields), actor=self.user, **fixed)
        )

    @extend_schema(request=EditProfileInput, responses=ACCEPTED)
    def partial_update(self, request: Request, pk: str) -> Response:
        """Change the fields given. Azure cannot change a profile's strategy."""
        profile, fields = self.get_object(), self.read(EditProfileInput, partial=True)
        etag = fields.pop("etag", "")
        policy = replace(profile.policy, **fields)
        return self.answer(profiles.edit_profile(profile, policy, actor=self.user, etag=etag))

    @extend_schema(responses=ACCEPTED)
    def destroy(self, request: Request, pk: str) -> Response:
        """Delete a profile. Its runs carry on."""
        return self.answer(profiles.delete_profile(self.get_object(), actor=self.user))

    @extend_schema(request=None, responses={202: OperationSerializer})
    @action(["post"], detail=True)
    def generate(self, request: Request, pk: str) -> Response:
        """Generate a run without starting it. Once done, the operation has it as `result.run`."""
        operation = profile_runs.generate_run(self.get_object(), actor=self.user)
        return Response(OperationSerializer(operation).data, status=status.HTTP_202_ACCEPTED)
