from typing import Any

from django.db.models import QuerySet
from django_filters.utils import translate_validation
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from apps.api import campaign_calendar
from apps.api.base import Collection, Comment, Input, Visible
from apps.api.campaign_shapes import (
    CampaignDetailSerializer,
    CampaignOfferSerializer,
    CampaignSerializer,
    StandingSerializer,
)
from apps.api.planner_shapes import Moment, Start
from apps.api.runs import StartInput
from apps.campaigns import selectors, services
from apps.campaigns.consent import Consent
from apps.campaigns.filters import CampaignFilter, StandingFilter
from apps.campaigns.models import Campaign
from apps.campaigns.offers import offers_for
from apps.clusters.models import Cluster
from apps.filters import alias_version_order
from apps.fleets.models import Fleet
from apps.planning.buckets import BUCKETS
from apps.strategies.models import Strategy

OK, ACCEPTED = {200: CampaignDetailSerializer}, {202: CampaignDetailSerializer}


class VisibleNexus(Visible):
    def get_queryset(self) -> Any:
        return selectors.nexus_clusters_for(self.context["request"].user)


class PartInput(Input):
    fleet = Visible(Fleet)
    strategy = Visible(Strategy, default=None, allow_null=True, help_text="None: one at a time.")


class CampaignInput(Input):
    name = serializers.CharField(max_length=100)
    kubernetes_version = serializers.CharField(max_length=20)
    deadline = Moment()
    fleets = PartInput(many=True, default=list)
    nexus_clusters = serializers.ListField(child=VisibleNexus(Cluster), default=list)
    control_planes_first = serializers.BooleanField(default=False)


class ResumeInput(StartInput):
    confirmed = serializers.CharField(
        default="", help_text="The `confirmation` that you saw. A changed plan is then refused."
    )


class CampaignStartInput(ResumeInput):
    start_at = Start(default=None, allow_null=True)


class RescheduleInput(Input):
    start_at = Start(allow_null=True, help_text="Null starts the campaign now.")


class HaltInput(Comment):
    stop_runs = serializers.BooleanField(default=False, help_text="Else runs under way go on.")


class ReplanInput(Input):
    deadline = Moment(required=False)
    fleets = PartInput(many=True, default=list, help_text="Those whose strategy is to change.")
    include_excluded = serializers.BooleanField(default=False)


class ExcludeInput(Comment):
    clusters = serializers.ListField(child=serializers.IntegerField(), allow_empty=False)


class Campaigns(Collection):
    model = Campaign
    filterset_class = CampaignFilter
    ordering_fields = ["id", "name", "deadline", "version_order"]

    def rows(self) -> QuerySet[Campaign]:
        rows = alias_version_order(selectors.campaigns_for(self.user)).select_related("started_by")
        return selectors.with_steps(rows, findings=self.action not in {"list", "clusters"})

    def get_serializer_class(self) -> type[BaseSerializer[Any]]:
        return CampaignSerializer if self.action == "list" else CampaignDetailSerializer

    @extend_schema(request=CampaignInput, responses={201: CampaignDetailSerializer})
    def create(self, request: Request) -> Response:
        """Plan a draft. Nothing is written to Azure."""
        fields = self.read(CampaignInput)
        fields["fleets"] = [(part["fleet"], part["strategy"]) for part in fields["fleets"]]
        campaign = services.create_campaign(actor=self.user, **fields)
        return self.answer(campaign, status.HTTP_201_CREATED)

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, pk: str) -> Response:
        """Delete a draft. Its audit entries remain."""
        services.delete_draft(self.get_object(), actor=self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=RescheduleInput, responses=ACCEPTED)
    @action(["post"], detail=True, url_path="reschedule")
    def reschedule(self, request: Request, pk: str) -> Response:
        """Move a scheduled start. An earlier start needs its approvals again."""
        campaign = self.get_object()
        services.reschedule_campaign(campaign, actor=self.user, **self.read(RescheduleInput))
        return self.answer(campaign)

    @extend_schema(request=CampaignStartInput, responses=ACCEPTED)
    @action(["post"], detail=True)
    def start(self, request: Request, pk: str) -> Response:
        """Start a draft, now or at `start_at`."""
        campaign, fields = self.get_object(), self.read(CampaignStartInput)
        start_at = fields.pop("start_at")
        services.start(campaign, actor=self.user, consent=Consent(**fields), start_at=start_at)
        return self.answer(campaign)

    @extend_schema(request=HaltInput, responses=ACCEPTED)
    @action(["post"], detail=True)
    def pause(self, request: Request, pk: str) -> Response:
        """Launch nothing new until it is resumed."""
        campaign = self.get_object()
        services.pause(campaign, actor=self.user, **self._with_reason(HaltInput))
        return self.answer(campaign)

    @extend_schema(request=ResumeInput, responses=ACCEPTED)
    @action(["post"], detail=True)
    def resume(self, request: Request, pk: str) -> Response:
        """Go on after a pause, a hold or a re-plan."""
        campaign = self.get_object()
        services.resume(campaign, actor=self.user, consent=Consent(**self.read(ResumeInput)))
        return self.answer(campaign)

    @extend_schema(request=HaltInput, responses=ACCEPTED)
    @action(["post"], detail=True)
    def cancel(self, request: Request, pk: str) -> Response:
        """Launch nothing more, for good."""
        campaign = self.get_object()
        services.cancel(campaign, actor=self.user, **self._with_reason(HaltInput))
        return self.answer(campaign)

    @extend_schema(request=ReplanInput, responses=OK)
    @action(["post"], detail=True)
    def replan(self, request: Request, pk: str) -> Response:
        """Plan again from the estate as it is. A campaign that has started is paused."""
        campaign, fields = self.get_object(), self.read(ReplanInput)
        strategies = {part["fleet"]: part["strategy"] for part in fields.pop("fleets")}
        services.replan(campaign, actor=self.user, strategies=strategies, **fields)
        return self.answer(campaign, status.HTTP_200_OK)

    @extend_schema(request=None, responses=ACCEPTED)
    @action(["post"], detail=True)
    def recheck(self, request: Request, pk: str) -> Response:
        """Read clusters, quota, subnets and Upgrade Insights anew. The findings follow."""
        campaign = self.get_object()
        services.recheck(campaign, actor=self.user)
        return self.answer(campaign)

    @extend_schema(request=ExcludeInput, responses=OK)
    @action(["post"], detail=True)
    def exclude(self, request: Request, pk: str) -> Response:
        """Take clusters out of every step that is still to be launched."""
        campaign = self.get_object()
        services.exclude(campaign, actor=self.user, **self._with_reason(ExcludeInput))
        return self.answer(campaign, status.HTTP_200_OK)

    @extend_schema(
        parameters=[
            OpenApiParameter("bucket", enum=BUCKETS),
            OpenApiParameter("fleet", int),
            OpenApiParameter("q"),
        ],
        responses=StandingSerializer(many=True),
        filters=False,
    )
    @action(["get"], detail=True, filter_backends=[])
    def clusters(self, request: Request, pk: str) -> Response:
        """Every cluster in scope, with its bucket."""
        found = StandingFilter(request.query_params, selectors.standings_of(self.get_object()))
        if not found.is_valid():
            raise translate_validation(found.errors)
        page = self.paginate_queryset(found.qs)
        return self.get_paginated_response(StandingSerializer(page, many=True).data)

    @extend_schema(responses=CampaignOfferSerializer(many=True), filters=False)
    @action(["get"], detail=False)
    def offers(self, request: Request) -> Response:
        """A suggested campaign for each minor that is near its end of support."""
        page = self.paginate_queryset(offers_for(self.user))
        return self.get_paginated_response(CampaignOfferSerializer(page, many=True).data)

    def _with_reason(self, form: type[Comment]) -> dict[str, Any]:
        fields = self.read(form)
        return {"reason": fields.pop("comment"), **fields}


urlpatterns = campaign_calendar.urlpatterns
