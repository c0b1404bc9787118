from demo.model import Use
from tests.install import REPO


async def test_a_member_gets_an_answer_that_cites_the_commit_it_read(repodesk):
    repodesk.model.on(
        "how is tax added",
        [Use("search_code", repo=REPO, query="TAX_RATE"), Use("list_files", repo=REPO, path="shop")],
        Use("read_file", repo=REPO, path="shop/cart.py", start_line=4, end_line=6),
        "It is **multiplied in** at `shop/cart.py:5-6`, not at shop/login.py:1.",
    )
    member = repodesk.member()

    member.say("how is tax added?")

    answer = await member.next_message()
    assert answer.text == "It is multiplied in at shop/cart.py:5-6, not at shop/login.py:1."
    assert answer.links == [f"https://github.com/{REPO}/blob/{repodesk.repo.head}/shop/cart.py#L5-L6"]
    found, listed, read = repodesk.model.calls_about("how is tax added")[-1].tool_results
    assert "shop/cart.py:1: TAX_RATE = 0.2" in found
    assert "login.py" in listed
    assert "6|     return net * (1 + TAX_RATE)" in read
