"""Compare two models on a running Dask cluster, and write the report.

    lossgauge demo
    python examples/evaluate_on_cluster.py tcp://127.0.0.1:8786 demo-portfolio

The workers read the data themselves, so they must see it at the same path or URL.
"""

import argparse

from distributed import Client

import lossgauge

parser = argparse.ArgumentParser(description="Compare the demo's two models on a Dask cluster.")
parser.add_argument("scheduler", help="the scheduler's address")
parser.add_argument("data", help="a folder or URL with the demo's columns")
arguments = parser.parse_args()

with Client(arguments.scheduler) as client:
    report = lossgauge.evaluate(
        arguments.data,
        actual="claims",
        predicted=["glm", "gbm"],
        exposure="exposure",
        predicted_as="rate",
        target="frequency",
        baseline="glm",
        by=["region", "driver_age:25,60"],
        client=client,
    )

print(report)
report.to_html("report.html")
