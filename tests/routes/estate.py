"""One of everything, in a state in which each action on it is allowed."""

from datetime import timedelta

from apps.accounts.models import Grant
from apps.planning.windows import AUTO_UPGRADE
from apps.simulator.builder import SUBSCRIPTION, weekly_window
from tests.estates import TARGET
from tests.freezes.estate import period

NEXUS_TARGET = "v1.34.3-2"
CSV = b"member,group\nshop-idle-prod,other\n"
WINDOW = {
    "frequency": "weekly",
    "day_of_week": "Sunday",
    "start_time": "01:00",
    "duration_hours": 6,
}


class Estate:
    """Whatever is outside fleet `home` has "shop" in its name, or else `text`.

    `text` goes wherever people write freely. `ids` has everything that a route can name.
    """

    def __init__(self, world, api, hook, text):
        self.world, self.azure, self.api, self.text = world, world.azure, api, text
        gate = {"type": "Approval", "displayName": text}
        self.stages = [
            {"name": "canary", "groups": [{"name": "shop-canary"}]},
            {"name": "prod", "beforeGates": [gate], "groups": [{"name": "shop-prod"}]},
        ]
        self.ids = {"window": AUTO_UPGRADE, "azure_subscription": SUBSCRIPTION, "hook": hook}
        self._add("destination", "destinations/", name=text, type="webhook", url=hook)
        self._resources()
        self._runs()
        self._requests()
        self._people()

    def add_fleet(self, name):
        tags = {"owner": self.text, self.text: "1"} if "shop" in name else {}
        fleet = self.azure.add_fleet(name, tags=tags)
        for group in ("canary", "prod"):
            self.add_member(fleet, f"{name}-{group}", f"shop-{group}", tags=tags)
        self.azure.add_profile(
            fleet, name, strategy=self.azure.add_strategy(fleet, name, self.stages)
        )
        return fleet

    def add_member(self, fleet, name, group, **traits):
        self.azure.add_member(fleet, name, group, {"team": "shop"}, **traits)

    def id_of(self, collection, name):
        return self.api.one(collection, name=name)["id"]

    def plan(self, fleet):
        return {"fleet": self.id_of("fleets", fleet), "strategy": self.id_of("strategies", fleet)}

    def launch(self, fleet, name, **changes):
        fields = {"upgrade_type": "Full", "kubernetes_version": TARGET, "waiver": self.text}
        fields |= {**self.plan(fleet), "name": name, "start": True, **changes}
        return self.api.post("runs/", **fields)["id"]

    def draft_campaign(self, fleet, name, **more):
        fields = {"name": name, "kubernetes_version": TARGET, "deadline": "2027-03-31", **more}
        return self.api.post("campaigns/", 201, fleets=[self.plan(fleet)], **fields)["id"]

    def work(self, minutes=0):
        self.world.clock.shift(timedelta(minutes=minutes))
        self.world.work(9, step=3)

    def _add(self, name, path, status=201, /, **body):
        self.ids[name] = self.api.post(path, status, **body)["id"]

    def _resources(self):
        azure, ids = self.azure, self.ids
        # The ID of `home-shop` begins with that of `home`.
        self.home = azure.add_fleet("home")
        azure.add_member(self.home, "home-own", "own")
        self.arm_id = self.add_fleet("home-shop")
        self.add_member(self.arm_id, "shop-spare", None, window=weekly_window())
        self.add_member(self.arm_id, "shop-stuck", None, drain_failure=True)
        others = {name: self.add_fleet(f"shop-{name}") for name in ("frozen", "idle", "busy")}
        azure.add_strategy(self.arm_id, "shop-unused", self.stages)
        azure.add_profile(others["idle"], "shop-off", disabled=True)
        azure.add_cluster("shop-loose")
        azure.add_nexus_cluster("shop-edge", tags={"owner": self.text})
        self.world.sync()
        self.work()
        ids |= self.plan("home-shop") | {
            "scope": self.arm_id.lower(),
            "frozen_scope": others["frozen"].lower(),
            "subscription": self.api.one("subscriptions")["id"],
            "reading": self.api.all("sync", kind="clusters")[0]["id"],
            "idle_fleet": self.id_of("fleets", "shop-idle"),
            "idle_strategy": self.id_of("strategies", "shop-idle"),
            "unused_strategy": self.id_of("strategies", "shop-unused"),
            "profile": self.id_of("auto-upgrade-profiles", "shop-idle"),
            "disabled_profile": self.id_of("auto-upgrade-profiles", "shop-off"),
            "member": self.id_of("members", "shop-spare"),
            "cluster": self.id_of("clusters", "shop-spare"),
            "loose": self.id_of("clusters", "shop-loose"),
            "nexus": self.id_of("clusters", "shop-edge"),
        }

    def _runs(self):
        api, ids, text = self.api, self.ids, self.text
        policy = {"scope": self.arm_id, "stage": "prod", "instructions": text}
        self._add("policy", "policies/", name=text, needs_ticket=True, **policy)
        but = ["home-shop-prod", "shop-spare"]
        ids["finished"] = self.launch(
            "home-shop", "shop-finished", strategy=None, exclude=[*but, "shop-stuck"]
        )
        ids["failed"] = self.launch(
            "home-shop", "shop-failed", strategy=None, exclude=[*but, "home-shop-canary"]
        )
        ids["stopped"] = self.launch("shop-idle", "shop-stopped")
        self.launch("shop-frozen", "shop-held")
        ids["campaign"] = self.draft_campaign("shop-busy", text)
        api.post(f"campaigns/{ids['campaign']}/start/", waiver=text)
        self.work()
        self.work(minutes=60)
        ids["rejected"] = api.one("gates", run=ids["stopped"])["id"]
        api.post(f"gates/{ids['rejected']}/reject/", comment=text)
        ids["run"] = self.launch("home-shop", "shop-waiting")
        ids["unstarted"] = self.launch("shop-idle", "shop-unstarted", start=False)
        unused = f"strategies/{ids['unused_strategy']}/"
        api.patch(unused, stages=self.stages[:1])
        ids["save"] = api.all("operations")[0]["id"]
        ids["generating"] = api.post(f"auto-upgrade-profiles/{ids['profile']}/generate/")["id"]
        freeze = {"name": text, "reason": text, "scope": ids["frozen_scope"], **period(lasts=600)}
        self._add("freeze", "freezes/", **freeze)
        self.work()
        self.work(minutes=11)
        ids["gate"] = api.one("gates", run=ids["run"], state="Pending")["id"]
        self.world.api("approver").post(f"gates/{ids['gate']}/approve/", comment=text, ticket=text)

    def _requests(self):
        api, ids, text = self.api, self.ids, self.text
        protected = [self.id_of("clusters", "home-shop-prod")]
        held = api.post(f"clusters/windows/{AUTO_UPGRADE}/set/", clusters=protected, **WINDOW)
        members = {"fleet": self.id_of("fleets", "shop-busy"), "filter": {}}
        edits = api.post("members/bulk-edit/", **members, set_labels={"tier": "shop"})
        ids["paused"] = self.draft_campaign("shop-frozen", f"{text} paused")
        api.post(f"campaigns/{ids['paused']}/start/", waiver=text, start_at="2027-02-01")
        frozen = self.id_of("fleets", "shop-frozen")
        self._add("incident", "incidents/", 202, reason=text, fleet=frozen)
        ids["draft"] = self.draft_campaign("home-shop", f"{text} draft")
        self.add_fleet("shop-paused")
        self.world.sync()
        self.work()
        ids["suspended"] = self.launch("shop-paused", "shop-suspended")
        self.work()
        scope = api.one("fleets", name="shop-paused")["resource_id"]
        api.post("freezes/", 201, name=f"{text} paused", scope=scope, **period(lasts=600))
        self.work()
        dates = {"released": "2030-01-01", "ends": "2031-01-01", "lts_ends": "2032-01-01"}
        api.put("support-calendar/1.50/", 200, **dates)
        preview = f"/api/v1/fleets/{ids['idle_fleet']}/groups/preview/"
        ids |= {
            "regrouping": api.client.post(preview, CSV, content_type="text/csv").json()["digest"],
            "request": api.one("approvals", kind="operation", state="open")["id"],
            "window_batch": held["batch"],
            "busy_fleet": members["fleet"],
            "member_batch": edits["batch"],
            "operation": api.all("operations", batch=held["batch"])[0]["id"],
            "entry": api.one("audit", action="incident.stop")["id"],
        }
        self._add("delivery", f"destinations/{ids['destination']}/test/", 202)
        # An admin of any fleet may choose a check by its name, but sees no more of it.
        name = text.replace("Shop", "Probe")
        self._add("check", "checks/", name=name, kind="http", url=ids["hook"], expected_text=text)

    def _people(self):
        ids, text = self.ids, self.text
        self._add("user", "users/", name="shop-robot", role="viewer", is_service=True)
        self._add("token", "tokens/", name=text, user=ids["user"])
        self._add("mapping", "role-mappings/", claim="groups", value=text, role="viewer")
        ids["grant"] = Grant.objects.get(user=ids["user"]).pk
        ids["feed"] = self.api.post("calendar/feed/", 201)["url"].rpartition("/")[2]
