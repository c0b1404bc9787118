from decimal import Decimal as D

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError

from models.providers.budgets import (
    Allowance,
    BudgetBalance,
    BudgetCause,
    InputSize,
    fit_to_budget,
    warning_due,
)
from models.providers.completions import ModelCause, Usage
from models.providers.prices import Facts, Figures, Prices, Source, Tier, dollars

amounts = st.decimals(0, 50, places=4)
rates = {"input": amounts, "output": amounts, "cached_input": st.none() | amounts, "cache_write": amounts}
prices = st.builds(
    Prices,
    **rates,
    per_call=st.decimals(0, 1, places=3),
    tiers=st.lists(st.builds(Tier, **rates, above=st.integers(16, 50_000)), max_size=2),
    currency=st.just("EUR"),
    per_dollar=st.decimals("0.01", 200, places=3),
)
purses = st.lists(
    st.builds(BudgetBalance, st.just(BudgetCause.MONTH), amounts, amounts.map(lambda a: a / 9), amounts),
    max_size=3,
)
PAID = Facts(prices=Prices(input=1, output=10))


def month(limit, committed=0, in_flight=0):
    return [BudgetBalance(BudgetCause.MONTH, D(limit), D(committed), D(in_flight))]


@given(prices, purses, st.integers(0, 200_000), st.data())
def test_a_reserve_fits_every_purse_and_covers_whatever_the_call_then_uses(prices, purses, length, data):
    size = InputSize(length)
    allowance = fit_to_budget(size, Facts(prices=prices), purses)
    if not isinstance(allowance, Allowance):
        assert purses
        return
    assert allowance.reserve == 0 or all(allowance.reserve <= purse.left for purse in purses)
    read = data.draw(st.integers(0, size.tokens(2)))
    cached = data.draw(st.integers(0, read))
    written = data.draw(st.integers(0, read - cached))
    output = data.draw(st.integers(0, allowance.output_tokens))
    usage = Usage(input_tokens=read, cached_tokens=cached, cache_write_tokens=written, output_tokens=output)
    assert prices.cost(usage) <= allowance.reserve


def test_the_output_is_fitted_to_the_model_the_context_and_the_money():
    assert fit_to_budget(InputSize(3000), PAID, []) == Allowance(16_384, D("0.16534"))
    assert fit_to_budget(InputSize(3000), PAID, [], wanted=100).output_tokens == 100
    assert fit_to_budget(InputSize(3000), Facts(context_window=4000), []) == Allowance(3000, None)
    assert fit_to_budget(InputSize(30_000), Facts(context_window=4000), []) is ModelCause.CONTEXT_TOO_LONG
    assert fit_to_budget(InputSize(3000), PAID, month("1", "0.9885")) == Allowance(1000, D("0.0115"))


def test_no_budget_is_unlimited_zero_is_free_models_and_a_finite_one_needs_a_price():
    free = Facts(prices=Prices(input=0, output=0))
    assert fit_to_budget(InputSize(10**7), Facts(), []) == Allowance(16_384, None)
    assert (
        fit_to_budget(InputSize(10), free, month(0))
        == fit_to_budget(InputSize(10), free, month(1, 2))
        == Allowance(16_384, 0)
    )
    assert fit_to_budget(InputSize(10), PAID, month(0)) is BudgetCause.FREE_ONLY
    assert (
        fit_to_budget(InputSize(10), Facts(), month(0))
        is fit_to_budget(InputSize(10), Facts(), month(5))
        is BudgetCause.NO_PRICE
    )


def test_money_that_is_only_reserved_is_waited_for():
    assert fit_to_budget(InputSize(10), PAID, month(1, in_flight="0.99")) is BudgetCause.BUSY
    assert fit_to_budget(InputSize(10), PAID, month(1, committed="0.999")) is BudgetCause.MONTH


def test_cached_tokens_tiers_and_currencies_are_counted_exactly():
    tier = Tier(above=2000, input=14, output=28)
    yuan = Prices(input=7, cached_input="0.7", output=14, tiers=[tier], currency=" cny ", per_dollar=7)
    assert yuan.cost(Usage(input_tokens=2000, cached_tokens=1000, output_tokens=100)) == D("0.0013")
    assert yuan.cost(Usage(input_tokens=3000, cached_tokens=0, output_tokens=0)) == D("0.006")
    assert Prices(input="1e-9", output=0).cost(Usage(input_tokens=1, cached_tokens=0, output_tokens=0)) > 0


@pytest.mark.parametrize("bad", [{"currency": "EUR"}, {"per_dollar": 2}, {"input": -1}, {"input": "NaN"}])
def test_a_price_that_makes_no_sense_is_refused(bad):
    with pytest.raises(ValidationError):
        Prices(**{"input": 1, "output": 1} | bad)


def test_each_figure_comes_from_the_first_source_that_has_it():
    catalog = Facts(prices=Prices(input=9, output=9), context_window=9000)
    figures = Figures.of(override=PAID, provider=Facts(context_window=5000), catalog=catalog)
    assert [figure.source for _, figure in figures] == [Source.OVERRIDE, Source.PROVIDER, Source.DEFAULT]
    assert figures.facts == Facts(prices=PAID.prices, context_window=5000, max_output_tokens=16_384)


def test_warnings_fall_at_80_and_100_percent():
    assert [warning_due(D(10), D(used)) for used in ("7.99", "8", "9.99", "10", "11")] == [
        0,
        80,
        80,
        100,
        100,
    ]
    assert warning_due(D(0), D(0)) == 0


def test_a_small_sum_never_reads_as_zero():
    shown = [dollars(D(amount)) for amount in ("0E-9", "0.05", "0.0123", "0.0000042", "1234.5")]
    assert shown == ["$0.00", "$0.05", "$0.012", "$0.0000042", "$1,234.50"]
