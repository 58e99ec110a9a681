"""A fleet's hub cluster, which is listed with the others but cannot be changed."""

from django.db.models import Q

from apps.planning.ids import HUB_GROUP_PREFIX, HUB_NAME_SUFFIX

IS_HUB = Q(key__contains=HUB_GROUP_PREFIX, key__endswith=HUB_NAME_SUFFIX)
HUB_IS_READ_ONLY = "A fleet's hub cluster is managed by Azure, which refuses every change to it."
