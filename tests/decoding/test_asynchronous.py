import asyncio
import threading

import pytest

from chopchop import ChopChopError, Constraint, agenerate, astream, generate
from chopchop.decoding import Done, Step
from tests.decoding.hosted.fake_server import says, serving
from tests.decoding.toys import END, ToyModel, scripted

WORDS = Constraint.from_regex("[ab]{12}")


class Gated(ToyModel):
    """Writes without end, and runs one forward pass for each permit that it is given."""

    def __init__(self):
        super().__init__("ab", {"a": 1, "b": 1})
        self.permits = threading.Semaphore(0)

    def predict(self, sequences):
        assert self.permits.acquire(timeout=60)
        return super().predict(sequences)


def run(coroutine):
    """Runs it, and waits until the thread that runs the model is gone."""
    before = set(threading.enumerate())
    result = asyncio.run(coroutine)
    for thread in set(threading.enumerate()) - before:
        if thread.name.startswith("chopchop-model"):
            thread.join(60)
            assert not thread.is_alive()
    return result


def test_calls_at_the_same_time_share_passes_and_give_what_generate_gives():
    model = ToyModel("ab", {"a": 1, "b": 1, END: 1})

    async def many():
        return await asyncio.gather(*(agenerate(model, "", WORDS, seed=s) for s in range(20)))

    texts = [result.text for result in run(many())]
    assert 1 < max(map(len, model.calls)) <= 16
    assert texts == [result.text for result in generate(model, "", WORDS, seed=0, samples=20)]


def test_a_stream_has_the_events_of_on_event():
    model, heard = scripted("a", "b"), []

    async def both():
        results = await agenerate(model, ["", ""], on_event=heard.append)
        return results, [event async for event in astream(model, ["", ""])]

    results, events = run(both())
    assert [result.text for result in results] == ["ab", "ab"]
    assert [(type(e), e.row) for e in events] == [(type(e), e.row) for e in heard]
    assert "".join(e.text for e in events if isinstance(e, Step) and e.row == 1) == "ab"
    assert isinstance(events[-1], Done)


@pytest.mark.parametrize("how", ["cancel", "break"])
def test_the_model_stops_when_nobody_waits_for_it(how):
    model = Gated()

    async def start_and_stop():
        model.permits.release()
        if how == "break":
            async for _ in astream(model, "", max_tokens=500):
                break
            await asyncio.sleep(0.01)  # The event loop closes a generator that was left.
        else:
            task = asyncio.create_task(agenerate(model, "", on_event=lambda _: task.cancel()))
            await asyncio.wait([task])
            assert task.cancelled()
        model.permits.release(500)

    run(start_and_stop())
    assert len(model.calls) <= 2


def test_a_slow_call_and_a_failed_one_leave_the_others_alone():
    model, release = ToyModel("abc", {"a": 1, "c": 1e-9}), threading.Event()
    predict = model.predict
    model.predict = lambda rows: 1 / 0 if any(3 in row for row in rows) else predict(rows)
    slow = Constraint.from_regex("a").checked_by(lambda text: release.wait(60))

    async def three():
        waiting = asyncio.create_task(agenerate(model, "", slow))
        failed, good = await asyncio.gather(
            agenerate(model, "", prefix="c"), agenerate(model, "", WORDS), return_exceptions=True
        )
        assert isinstance(failed, ZeroDivisionError) and good.finished and not waiting.done()
        release.set()
        assert (await waiting).text == "a"

    asyncio.run(three())


def test_a_hosted_model_can_be_awaited():
    with serving(says("yes")) as server:
        assert asyncio.run(agenerate(server.url, "?", Constraint.from_regex("yes"))).finished


def test_a_wrong_option_is_raised_where_it_is_awaited():
    with pytest.raises(ChopChopError, match="Did you mean seed"):
        asyncio.run(agenerate(scripted("a"), "", sead=1))
