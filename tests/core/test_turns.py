import asyncio

from nullband.core.files import signature
from nullband.core.turns import signature_this_turn


def test_a_file_is_looked_at_once_in_a_turn_and_again_in_the_next(tmp_path):
    path = tmp_path / "tokens"

    async def looks():
        found = [signature_this_turn(path)]
        path.write_text("revoked")
        found.append(signature_this_turn(path))
        await asyncio.sleep(0)
        return [*found, signature_this_turn(path)]

    assert asyncio.run(looks()) == ["absent", "absent", signature(path)]


def test_outside_a_loop_it_is_looked_at_each_time(tmp_path):
    path = tmp_path / "tokens"
    assert signature_this_turn(path) == "absent"
    path.write_text("revoked")
    assert signature_this_turn(path) == signature(path)
