def test_an_approver_may_approve_and_a_viewer_may_not(world, api, shop):
    _, gate = shop.at_gate()
    url = f"gates/{gate['id']}/approve/"

    world.api("viewer").post(url, 403)
    world.api("approver", name="bo").post(url)
    world.work()

    gate = api.get(f"gates/{gate['id']}/")
    assert (gate["state"], gate["decided_by"]) == ("Completed", "bo")


def test_a_rejection_stops_the_run_and_holds_until_it_is_reopened(world, api, shop):
    run, gate = shop.at_gate()
    run_url, gate_url = f"runs/{run['id']}/", f"gates/{gate['id']}/"

    api.post(f"{gate_url}reject/", comment="Error rate is up")
    world.work()
    assert api.get(run_url)["state"] == "Stopped"
    assert "rejected" in api.refusal(f"{gate_url}approve/")
    assert "Reopen" in api.refusal(f"{run_url}start/")
    assert "comment" in api.refusal(f"{gate_url}reopen/", 400)

    api.post(f"{gate_url}reopen/", 200, comment="Rolled back the app")
    api.post(f"{run_url}start/")
    world.work()
    api.post(f"{gate_url}approve/")
    world.work()
    assert api.get(run_url)["state"] == "Running"


def test_a_rejection_holds_even_if_the_run_is_restarted_in_azure(world, azure, api, shop):
    _, gate = shop.at_gate()
    api.post(f"gates/{gate['id']}/reject/")
    world.work()
    azure.start(shop.run_arm_id)
    world.sync()

    assert "rejected" in api.refusal(f"gates/{gate['id']}/approve/")


def test_a_gate_whose_run_is_over_is_not_offered(world, azure, api, pages, shop):
    _, gate = shop.at_gate()
    assert "Release to production" in pages.text("/approvals/")

    azure.stop(shop.run_arm_id)
    world.work()

    assert api.get(f"gates/{gate['id']}/")["state"] == "Pending"
    assert api.all("gates", open=True) == []
    assert "Release to production" not in pages.text("/approvals/")
    assert "Stopped" in api.refusal(f"gates/{gate['id']}/approve/")


def test_an_approval_is_not_sent_to_a_run_that_was_stopped_meanwhile(world, azure, api, shop):
    _, gate = shop.at_gate()
    api.post(f"gates/{gate['id']}/approve/")
    azure.stop(shop.run_arm_id)
    world.work()

    assert world.writes(method="PATCH") == []
    assert api.get(f"gates/{gate['id']}/")["decision"] == ""


def test_we_take_no_credit_for_an_approval_made_in_azure(world, azure, api, shop):
    _, gate = shop.at_gate()
    api.post(f"gates/{gate['id']}/approve/")
    azure.approve(shop.run_arm_id)
    world.work()

    gate = api.get(f"gates/{gate['id']}/")
    assert (gate["state"], gate["decided_by"]) == ("Completed", "")
    assert "already Completed" in api.one("operations", kind="gate.approve")["error"]
