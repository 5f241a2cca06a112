"""Long texts that are made from a seed."""

import random
import re

FACT = "The Halvern turbine contract was signed on 14 March 2021 for $4.7 million."
CHINESE_FACT = "青岚水电站的合同金额为4700万元，于2021年3月14日签署。"

_WHO = ["The northern plant", "Our retail arm", "The logistics unit", "Management", "The audit team", "A key supplier"]
_DID = ["reported", "reviewed", "reduced", "expanded", "forecast", "financed", "postponed", "insured"]
_WHAT = ["freight costs", "store openings", "pension assets", "energy use", "export orders", "staff training"]
_CHINESE = [
    ["北方工厂", "零售部门", "物流团队", "管理层", "审计小组"],
    ["报告了", "审查了", "削减了", "扩大了"],
    ["运输成本", "门店数量", "能源消耗", "出口订单"],
]


def report(tokens, seed=0, fact=FACT):
    """About this many tokens of paragraphs, with the fact two thirds of the way in."""
    pick = random.Random(seed)

    def sentence():
        where = f"in district {pick.randrange(900)} by {pick.randrange(1, 99)} percent"
        return f"{pick.choice(_WHO)} {pick.choice(_DID)} {pick.choice(_WHAT)} {where}."

    paragraphs = [" ".join(sentence() for _ in range(5)) for _ in range(max(tokens // 72, 1))]
    paragraphs.insert(len(paragraphs) * 2 // 3, fact)
    return "\n\n".join(paragraphs)


def chinese_report(tokens, seed=0):
    pick = random.Random(seed)

    def sentence():
        return f"{''.join(map(pick.choice, _CHINESE))}，第{pick.randrange(900)}区变动{pick.randrange(1, 99)}%。"

    paragraphs = ["".join(sentence() for _ in range(5)) for _ in range(max(tokens // 72, 1))]
    paragraphs.insert(len(paragraphs) * 2 // 3, CHINESE_FACT)
    return "\n\n".join(paragraphs)


def write_reports(folder, count, tokens=2500):
    """A folder of reports, each with a code of its own in its text: R0, R1…"""
    folder.mkdir(exist_ok=True)
    for number in range(count):
        (folder / f"{number:05}.txt").write_text(f"Report R{number}.\n\n{report(tokens, number)}")
    return folder


def label(seen, sentence):
    """The label that a request gave to a sentence, as a model would read it off."""
    return re.search(rf"(\[#\d+\]) {re.escape(sentence)}|{re.escape(sentence)} (\[#\d+\])", seen.last).expand(r"\1\2")
