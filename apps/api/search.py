from typing import Any

from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.api.base import Endpoint
from apps.reports.search import search


class Query(serializers.Serializer[Any]):
    q = serializers.CharField(max_length=200, allow_blank=True, default="")


class MatchSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    resource_id = serializers.CharField()


class CampaignMatchSerializer(serializers.Serializer[Any]):
    id = serializers.IntegerField()
    name = serializers.CharField()
    state = serializers.CharField()


class MessageMatchSerializer(serializers.Serializer[Any]):
    run = serializers.IntegerField(source="run_id")
    at = serializers.DateTimeField()
    level = serializers.CharField()
    name = serializers.CharField()
    message = serializers.CharField(source="text")


class FoundSerializer(serializers.Serializer[Any]):
    fleets = MatchSerializer(many=True)
    runs = MatchSerializer(many=True)
    clusters = MatchSerializer(many=True)
    campaigns = CampaignMatchSerializer(many=True)
    deleted_runs = MatchSerializer(many=True)
    messages = MessageMatchSerializer(many=True, help_text="The latest match of each run.")


class Search(Endpoint):
    @extend_schema(parameters=[Query], responses=FoundSerializer)
    def show(self, request: Request) -> Response:
        """The first 20 matches of each kind for every word. `key=value` matches a member label."""
        query = Query(data=request.query_params)
        query.is_valid(raise_exception=True)
        return Response(FoundSerializer(search(self.user, query.validated_data["q"])).data)


urlpatterns = [path("search/", Search.as_view({"get": "show"}), name="search")]
