from apps.web import (
    activity,
    approvals,
    board,
    clusters,
    editor,
    estate,
    files,
    fleet_actions,
    fleets,
    member_actions,
    members,
    new_run,
    nexus,
    overview,
    profile_actions,
    profiles,
    run_actions,
    runs,
    shell,
    sign_in,
    strategies,
    sync,
    windows,
)

FEATURES = (
    *(shell, sign_in, overview, sync, activity),
    *(fleets, fleet_actions, members, member_actions),
    *(clusters, windows, estate, nexus),
    *(strategies, editor, files, profiles, profile_actions),
    *(runs, new_run, board, run_actions, approvals),
)
urlpatterns = [route for feature in FEATURES for route in feature.urlpatterns]
