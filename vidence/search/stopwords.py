"""Words that frame a question and say little about its subject. They still count, but barely."""

import re

ENGLISH = frozenset(
    """a about after all also am an and any are as at be been being but by can could did do does doing for
    from get had has have he her him his how i if in into is it its just many me much my no not of on or
    our she should so some than that the their them then there these they this those to us was we were
    what what's when where which while who whom whose why will with would you your""".split()
)
CHINESE = re.compile(
    "请问|为什么|什么时候|什么|怎么样|怎么|怎样|如何|为何|何时|何种|多少|哪一?[个些里种位项]?|是否|有没有|关于|以及|"
    "[的了吗呢吧啊是谁在和与及]"
)
CHATTER = frozenset(
    """actually again always another anything around back basically because before better come could
    different down each even every everything first going gonna good got great guess here kind know last
    let like little look lot made make maybe mean might more most need never next now okay one only
    other out over pretty probably put quite really right said same say see something sort start still
    stuff sure take talk tell thank thanks thing things think though through time too try two use used
    using very want way well yeah yes 东西 时候 问题 事情 地方 大家 感觉 情况 方面 部分 样子 有点 意思""".split()
)
"""Words that fill any talk, and name no topic."""
