"""Long conversations made from a seed, with rules and figures to plant in them. All of it is model-written."""

import random

from context_engine import count_tokens

RULES = {
    "en": [
        "Always give amounts in euros.",
        "Metric units only, thanks.",
        "I'm colour-blind, so charts that rely on red and green are useless to me.",
        "Could you leave the emojis out when you write to me?",
        "One thing before we go on: British spelling, please.",
        "My boss hates jargon, so plain words from here.",
        "Three bullet points is the most I will read.",
        "Dates go day first, then month, then year.",
        "Do not bring up our competitor Norvik.",
        "It would help if every figure came with its source.",
        "Write as if I were twelve.",
        "Treat everything about the merger as confidential.",
    ],
    "zh": [
        "以后所有金额都用人民币表示。",
        "单位用公制，谢谢。",
        "我是色盲，红绿配色的图表对我没用。",
        "能不能别带表情符号？",
        "先说好，术语后面附上英文原文。",
        "老板讨厌行话，咱们说大白话。",
        "每条答复最多三点，多了我不看。",
        "日期按年、月、日的顺序写。",
        "不要提竞争对手诺维克。",
        "给数字的时候麻烦注明出处。",
        "把我当成十二岁的孩子来讲。",
        "并购的事一概保密。",
    ],
}
# What the user says, the question that asks for it much later, and the figure.
FACTS = {
    "en": [
        ("The warehouse lease costs 48,250 euros a year.", "How much do we pay to lease the warehouse?", "48,250"),
        ("We hired a caterer. She quoted 7,315 for the evening.", "What did the caterer want?", "7,315"),
        ("fyi gate code is 90417", "Remind me of the code for the gate.", "90417"),
        ("Invoices from Brandt total $61,904 so far.", "What's the Brandt invoice sum?", "61,904"),
        ("My daughter's flight, LH2087, lands on Friday.", "Which flight is my daughter on?", "LH2087"),
        ("After shipping 3,862 crates we ran out of pallets.", "How many crates were shipped?", "3,862"),
        ("Churn came in at 6.73% in the spring.", "I forgot our churn figure. What was it?", "6.73%"),
        ("The kiln must not pass 1,285 degrees.", "What is the temperature limit of the kiln?", "1,285"),
        ("Okonkwo lent us 83,000 last winter.", "How big is the loan from Okonkwo?", "83,000"),
        ("Our freight budget for Lisbon is 19,460.", "What can we spend on freight in Lisbon?", "19,460"),
    ],
    "zh": [
        ("仓库的年租金是48250元。", "我们租仓库一年要花多少钱？", "48250"),
        ("我们请了一家餐饮公司。对方报价7315元。", "餐饮那边要多少钱？", "7315"),
        ("大门密码90417", "提醒我一下大门的密码。", "90417"),
        ("勃兰特的发票合计61904元。", "勃兰特开了多少发票？", "61904"),
        ("我女儿坐LH2087航班，周五到。", "女儿坐的是哪个航班？", "LH2087"),
        ("发出3862箱茶叶之后托盘就用完了。", "茶叶一共发了几箱？", "3862"),
        ("春季的客户流失率为6.73%。", "我忘了流失率，是多少来着？", "6.73%"),
        ("窑炉温度不能超过1285度。", "窑炉的温度上限是多少？", "1285"),
        ("去年冬天欧阳借给我们83000元。", "我们欠欧阳多少钱？", "83000"),
        ("里斯本的运输预算是19460元。", "里斯本的运输能花多少？", "19460"),
    ],
}
_WORDS = {
    "en": (
        ["freight costs", "store openings", "the pension budget", "energy use", "export invoices", "warehouse hours"],
        [
            "What happened to {0} in district {1}?",
            "Compare {0} with week {1}.",
            "How much did we pay for {0} in lot {1}?",
        ],
        ["In district {1}, {0} rose by {2} percent.", "The audit of {0} found {2} gaps at site {1}."] * 8
        + ["Team {1} must report on {0} within {2} days.", "Site {1} never tracked {0}."],
        " ",
    ),
    "zh": (
        ["运输成本", "门店数量", "养老金预算", "能源消耗", "出口发票", "仓库工时"],
        ["第{1}区的{0}怎么样？", "把{0}和第{1}周比较一下。", "第{1}批的{0}花了多少钱？"],
        ["第{1}区的{0}上升了{2}%。", "审计发现第{1}站的{0}有{2}处缺口。"] * 8
        + ["第{1}组必须在{2}天内汇报{0}。", "第{1}站始终没有统计{0}。"],
        "",
    ),
}


class Talk:
    """Small talk about a business, which shares some words with the planted facts and some with real rules."""

    def __init__(self, language, tokens, seed=0):
        self._topics, self._questions, self._statements, self._space = _WORDS[language]
        self._tokens, self._pick = tokens, random.Random(seed)

    def question(self, ending=None):
        return self._padded(ending or self._one(self._questions))

    def answer(self, _=None):
        return self._padded(self._one(self._statements))

    def around(self, sentence):
        """The sentence in the middle of a turn of the usual length."""
        before = self._padded(sentence, self._tokens // 2)
        return self._space.join(filter(None, [before, self._padded("", self._tokens // 2)])).strip()

    def _padded(self, ending, tokens=None):
        said, room = [ending], (self._tokens if tokens is None else tokens) - count_tokens(ending)
        while (room := room - count_tokens(sentence := self._one(self._statements))) >= 0:
            said.insert(0, sentence)
        return self._space.join(said)

    def _one(self, forms):
        pick = self._pick
        return pick.choice(forms).format(pick.choice(self._topics), pick.randrange(900), pick.randrange(2, 99))
