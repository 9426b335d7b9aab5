"""A Celery task whose user can follow it, stop it, or leave and be told.

Set CELERY_BROKER_URL, AFTERWORD_URL and AFTERWORD_API_KEY. Then, in this folder:

    celery -A celery_report worker
    celery -A celery_report call celery_report.build_report --args '["demo", "reports", 5]'
"""

import os
import time

from celery import Celery

from afterword import Publisher

app = Celery()
publisher = Publisher(os.environ["AFTERWORD_URL"], os.environ.get("AFTERWORD_API_KEY"))


@app.task(bind=True, acks_late=True)
def build_report(task, user, session, regions):
    # A task that is delivered twice has the same key, and so the same run. A retry gets a new one.
    key = f"{task.request.id}:{task.request.retries}"
    with publisher.job(user=user, session=session, name="report", key=key) as job:
        for region in range(1, regions + 1):
            if job.canceled:
                return
            job.progress(f"Region {region} of {regions}", (region - 1) / regions)
            time.sleep(0.2)  # the work
            job.write(f"- Region {region} is counted.\n")
        job.summary(f"The report on {regions} regions is ready.")
