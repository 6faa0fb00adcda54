"""Why a node's cards do not do. Each is a `NoRoom`, since Volcano keeps such a node in play for evictions."""

from functools import partial

from fumarole import NoRoom
from fumarole_deviceshare.cards import ALL_CORES, Ask, Card, Deck, Needs
from fumarole_deviceshare.choice import Lack, Shortfall
from fumarole_deviceshare.device_config import Names


def for_good(when_empty: NoRoom, names: Names) -> NoRoom:
    """If nothing else is short, it is cards of the kind that the pod wants."""
    resources = when_empty.resources or [names.cards]
    return NoRoom(when_empty, code=when_empty.code, cause="constraint", resources=resources)


def wrong_mode(deck: Deck, needs: Needs) -> NoRoom:
    text = f"it wants vGPU mode {needs.mode!r}, and the node's is {deck.mode!r}"
    return NoRoom(text, code="card-mode", cause="constraint")


def too_little(deck: Deck, needs: Needs, shortfall: Shortfall, names: Names) -> NoRoom:
    """It names the card that came nearest."""
    ask = needs.asks[shortfall.at]
    if ask.cards > len(deck.cards):
        text = f"it needs {_cards(ask.cards)}, and the node has {len(deck.cards)}"
        return NoRoom(text, code="too-few-cards", cause="constraint", resources=[names.cards])
    lack, card = max(shortfall.passed_over, key=partial(_nearness, ask))
    fit = f"only {shortfall.found} of the {ask.cards} cards that it needs" if shortfall.found else "no card"
    whose = f" its vGPU container {shortfall.at + 1}" if len(needs.asks) > 1 else ""
    opening = f"{fit} {'fit' if shortfall.found > 1 else 'fits'}{whose}: card {card.number}, the nearest,"
    memory, memory_name = card.memory_for(ask), _memory_name(ask, names)
    match lack:
        case Lack.TYPE:
            return NoRoom(f"{opening} is of the unwanted type {card.type}", code="card-type", cause="constraint")
        case Lack.SLOT:
            text = f"{opening} is taken" if card.slots == 1 else f"{opening} has none of its {card.slots} slots free"
            return NoRoom(text, code="card-slots", cause="capacity", resources=[names.cards])
        case Lack.MEMORY if memory > card.memory:
            text = f"{opening} has {card.memory} memory in all, and {memory} is asked"
            return NoRoom(text, code="card-memory", cause="constraint", resources=[memory_name])
        case Lack.MEMORY:
            text = f"{opening} has {max(card.free_memory, 0)} memory free, and {memory} is asked"
            is_full = all(one.free_memory <= 0 for one in deck.cards)
            # A pod that has a whole card need not have asked for any memory, and holds it all the same.
            has_whole = any(one.used_slots == 1 and one.free_memory <= 0 for one in deck.cards)
            resources = [memory_name, names.cards] if has_whole else [memory_name]
            return NoRoom(
                text, code="card-memory", cause="capacity" if is_full else "fragmentation", resources=resources
            )
        case Lack.CORES:
            text = f"{opening} {_short_of_cores(card, ask)}"
            return NoRoom(text, code="card-cores", cause="fragmentation", resources=[names.cores] if ask.cores else [])
        case Lack.INSTANCE:
            text = f"{opening} has no free MIG instance with {memory} memory"
            return NoRoom(text, code="mig-instance", cause="fragmentation", resources=[memory_name])
        case Lack.SIBLING:
            return NoRoom(f"{opening} holds another pod of its group", code="card-spread", cause="constraint")
        case Lack.RIVAL:
            return NoRoom(f"{opening} holds a pod under the same exclusive rule", code="card-exclusive", cause="policy")


def _nearness(ask: Ask, passed_over: tuple[Lack, Card]) -> tuple[int, ...]:
    lack, card = passed_over
    would_do_when_empty = lack is not Lack.TYPE and card.memory_for(ask) <= card.memory
    return would_do_when_empty, lack, -card.used_cores if lack is Lack.CORES else card.free_memory, -card.number


def _memory_name(ask: Ask, names: Names) -> str:
    return names.memory if ask.percentage in (None, 100) else names.percentage


def _short_of_cores(card: Card, ask: Ask) -> str:
    if ask.cores == ALL_CORES:
        return f"is in use, and {ALL_CORES} cores take a card alone"
    free = max(ALL_CORES - card.used_cores, 0)
    return f"has {free} cores free, and {ask.cores} are asked" if ask.cores else "has no core free"


def _cards(count: int) -> str:
    return f"{count} card{'s' * (count != 1)}"
