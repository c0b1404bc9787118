from tests.coding.team import admin_job


async def test_the_demos_scripted_model_takes_a_task_to_its_pull_request(workshop):
    job = await admin_job(workshop)
    job.title = "Add a section on troubleshooting to acme/shop"
    job.seat.say(job.title)
    await job.seat.tap(await job.hear("Start this task?"), "Approve")
    assert "scripted model" in (await job.hear("Opened pull request")).text
    assert job.repo.read("REQUESTS.md", job.pulls[0].head_ref) == f"- {job.title}\n"
