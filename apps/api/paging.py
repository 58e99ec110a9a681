from rest_framework import serializers
from rest_framework.pagination import PageNumberPagination
from rest_framework.request import Request


class Pages(PageNumberPagination):
    page_size = 100
    page_size_query_param = "page_size"
    page_size_query_description = "From 1 to 1,000. Default: 100."
    max_page_size = 1000

    def get_page_size(self, request: Request) -> int:
        """Cutting a page short in silence would let a script take a part for the whole."""
        sizes = serializers.IntegerField(min_value=1, max_value=self.max_page_size)
        try:
            return int(
                sizes.run_validation(request.query_params.get("page_size") or self.page_size)
            )
        except serializers.ValidationError:
            advice = f"Give a number from 1 to {self.max_page_size:,}, and follow `next` for more."
            raise serializers.ValidationError({"page_size": [advice]}) from None
