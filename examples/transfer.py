"""Three processes move money round a ring of accounts, each locking two of them.

Taken one by one in the order given, those locks would deadlock. `lock_all` cannot. A lock is not a
transaction, though: a process that died between its two writes would leave a transfer half done.
"""

from plumbing import expect, race, run

import dlock

ACCOUNTS, OPENING, ROUNDS = ["ann", "bob", "cyd"], 1000, 50
TRANSFERS = [("ann", "bob", 1), ("bob", "cyd", 2), ("cyd", "ann", 3)]


def balance(client: dlock.Client, account: str) -> int:
    entry = client.cell(account).get()
    return int(entry.text) if entry else OPENING


def pay(client: dlock.Client, transfer: tuple[str, str, int]) -> None:
    payer, payee, amount = transfer
    for _ in range(ROUNDS):
        with client.lock_all([payer, payee], timeout=30) as lease:
            for account, change in (payer, -amount), (payee, amount):
                new = balance(client, account) + change
                client.cell(account).set(str(new), token=lease.tokens[account])


def main(client: dlock.Client) -> None:
    race(pay, TRANSFERS)
    balances = {account: balance(client, account) for account in ACCOUNTS}
    print(f"After {ROUNDS * len(TRANSFERS)} transfers: {balances}")
    for account in ACCOUNTS:
        client.cell(account).delete()
    expect(balances == {"ann": 1100, "bob": 950, "cyd": 950}, "no update was lost")


if __name__ == "__main__":
    run(main)
