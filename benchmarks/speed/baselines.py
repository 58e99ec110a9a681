"""What people would do without fleetweb."""

import requests
from azure.core.pipeline.policies import SansIOHTTPPolicy
from azure.mgmt.containerservice import ContainerServiceClient


def sequential_script(endpoint):
    """List every cluster, and ask each for its upgrades and its windows."""
    listed = requests.get(f"{endpoint}/subscriptions?api-version=2022-12-01").json()["value"]
    for subscription in listed:
        client = ContainerServiceClient(
            "no credential",
            subscription["subscriptionId"],
            base_url=endpoint,
            authentication_policy=SansIOHTTPPolicy(),
        )
        for cluster in client.managed_clusters.list():
            group = cluster.id.split("/")[4]
            client.managed_clusters.get_upgrade_profile(group, cluster.name)
            list(client.maintenance_configurations.list_by_managed_cluster(group, cluster.name))
