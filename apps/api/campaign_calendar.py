from datetime import timedelta
from typing import Any

from django.urls import path, reverse
from django.utils import timezone
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint
from apps.api.planner_shapes import Moment, Start
from apps.campaigns import calendar, feeds
from apps.planning.errors import Invalid
from apps.planning.windows import Span

USUAL, LONGEST = timedelta(days=31), calendar.WINDOWS_FOR


class PeriodInput(serializers.Serializer[Any]):
    since = Start(required=False, help_text="Default: now.")
    until = Moment(required=False, help_text="Default: 31 days later.")


class CalendarEntrySerializer(serializers.Serializer[Any]):
    uid = serializers.CharField()
    kind = serializers.CharField()
    title = serializers.CharField()
    start = serializers.DateTimeField()
    end = serializers.DateTimeField()
    detail = serializers.CharField()
    run = serializers.IntegerField(allow_null=True)
    campaign = serializers.IntegerField(allow_null=True)
    freeze = serializers.IntegerField(allow_null=True)


class FeedSerializer(serializers.Serializer[Any]):
    url = serializers.CharField(help_text="It holds a secret, and is shown only once.")


class Calendar(Endpoint):
    serializer_class = CalendarEntrySerializer
    filter_backends = []

    @extend_schema(parameters=[PeriodInput])
    def list(self, request: Request) -> Response:
        """Expected upgrades, deadlines and maintenance windows, earliest first."""
        period = PeriodInput(data=request.query_params)
        period.is_valid(raise_exception=True)
        since = period.validated_data.get("since", timezone.now())
        until = period.validated_data.get("until", since + USUAL)
        if not since < until <= since + LONGEST:
            raise Invalid({"until": f"Give a time up to {LONGEST.days} days after `since`."})
        page = self.paginate_queryset(calendar.entries_for(self.user, Span(since, until)))
        return self.get_paginated_response(CalendarEntrySerializer(page, many=True).data)

    @extend_schema(request=None, responses={201: FeedSerializer})
    def create(self, request: Request) -> Response:
        """Make your iCal address. The earlier one stops working."""
        url = request.build_absolute_uri(reverse("calendar_feed", args=[feeds.issue(self.user)]))
        return Response({"url": url}, status=status.HTTP_201_CREATED)

    def destroy(self, request: Request) -> Response:
        """Revoke your iCal address."""
        feeds.revoke(self.user)
        return Response(status=status.HTTP_204_NO_CONTENT)


urlpatterns = [
    path("calendar/", Calendar.as_view({"get": "list"}), name="calendar"),
    path("calendar/feed/", Calendar.as_view({"post": "create", "delete": "destroy"}), name="feed"),
]
