"""The stores that the campaign runs on, each with the faults that it can have."""

from campaign.deployments.base import Deployment
from campaign.deployments.redis import Redlock, Single
from campaign.deployments.replicated import Cluster, Sentinel
from campaign.deployments.sql import MySql, Postgres, Sqlite
from campaign.deployments.zookeeper import Ensemble

DEPLOYMENTS: dict[str, type[Deployment]] = {
    kind.name: kind
    for kind in (Cluster, Ensemble, Sentinel, MySql, Postgres, Redlock, Single, Sqlite)
}
