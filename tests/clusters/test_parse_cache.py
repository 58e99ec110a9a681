from apps.evidence.survey import facts_of
from apps.simulator.nexus import NexusCluster


def test_parsed_cluster_follows_a_change_to_a_nexus_pool(world, azure, monkeypatch):
    key = azure.add_nexus_cluster("edge").lower()
    world.sync()
    assert {pool.max_surge for pool in facts_of([key])[key].pools} == {"1"}
    list_pool_documents = NexusCluster.pool_documents

    def list_changed_pool_documents(cluster):
        documents = list_pool_documents(cluster)
        for document in documents:
            document["properties"]["upgradeSettings"] = {"maxSurge": "3"}
        return documents

    monkeypatch.setattr(NexusCluster, "pool_documents", list_changed_pool_documents)
    world.wait(minutes=16)

    assert {pool.max_surge for pool in facts_of([key])[key].pools} == {"3"}


def test_unchanged_cluster_is_parsed_once(world, azure, django_assert_num_queries):
    key = azure.add_cluster("web").lower()
    world.sync()
    world.work(2)
    parsed_cluster = facts_of([key])[key]
    assert parsed_cluster.windows == {}

    world.wait(hours=7)  # The cluster and its windows are read again.

    with django_assert_num_queries(1):
        assert facts_of([key])[key] is parsed_cluster
