"""An invented week of ordinary requests, with the calls and answers that a capable model would give."""

from typing import NamedTuple

from tests.office import call

HANDBOOK = """# Handbook
## Leave
Everyone gets 25 days of annual leave. Up to 5 unused days carry over until 31 March.
## Travel
Hotels may cost 140 euros a night in Europe and 180 in Tokyo. Take the train for trips under five hours.
## Expenses
Hand in receipts within 30 days. The meal allowance abroad is 35 euros a day.
## Equipment
A laptop is replaced after three years. Report a lost one to IT at once.
## Parental leave
Each parent gets 16 weeks at full pay.
## 出差
国内出差住宿标准为每晚 600 元，高铁可乘二等座。发票须在 30 天内提交。
## 病假
病假超过两天须提交医院证明。
"""
STAFF = """Name,Department,Title,Location,Phone
Bo Lindgren,Finance,Controller,Berlin,555-0199
Marta Reis,Sales,Account manager,Porto,555-0142
张三,研发,工程师,上海,555-0188
"""


class Ask(NamedTuple):
    """A request. Its place is "dm" or a channel's name, and each of `rounds` is one reply of the model."""

    person: str
    place: str
    text: str
    answer: str
    rounds: tuple = ()
    writes: int = 0  # the clicks that its writes need
    schedules: "Ask | None" = None


class Chat(NamedTuple):
    """A message that is not for the bot."""

    person: str
    place: str
    text: str


def weather(city):
    return (call("get_weather", city=city),)


def web(query):
    return (call("search_web", query=query),)


def handbook(query, translation):
    return (call("search_documents", query=query, translation=translation),)


def staff(query):
    return (call("search_employee", query=query),)


def ticket(key):
    return (call("tickets__lookup", key=key),)


def comment(text):
    return (call("tickets__write", key=text),)


def daily(person, place, text, question, city):
    """A request for a daily question about the weather."""
    run = Ask(person, place, question, f"{city}: 3 °C", weather(city))
    rounds = (call("schedule_question", question=question, when="P1D", repeat="0 8 * * *"),)
    return Ask(person, place, text, "OK, 08:00.", rounds, writes=1, schedules=run)


def reminder(text):
    return (call("set_reminder", text=text, when="P30D"),)


MONDAY = [
    Chat("bob", "general", "Morning all. The kitchen is closed until Wednesday."),
    Chat("bob", "sales", "Northwind want the renewal offer by Friday. I see them in Paris on Thursday."),
    Chat("li", "sales", "华东的客户下周来上海，我在准备报价。"),
    Chat("ada", "hr", "Two candidates for the controller job this week, one flies in from Porto."),
    daily("ada", "dm", "Send me the Berlin weather every morning at 8", "Weather in Berlin today?", "Berlin"),
    daily("li", "sales", "每天早上八点发一下上海的天气", "上海今天天气怎么样？", "Shanghai"),
    daily("bob", "general", "post the London weather here each morning", "Weather in London?", "London"),
    Ask(
        "bob",
        "dm",
        "how many days of holiday do I get?",
        "25 days of annual leave [1].",
        handbook("annual leave days", "年假天数"),
    ),
    Ask(
        "bob",
        "dm",
        "can I carry some over?",
        "Up to 5 days, until 31 March [1].",
        handbook("carry over unused leave", "年假结转"),
    ),
    Ask(
        "ada",
        "dm",
        "what's Bo Lindgren's number?",
        "Bo Lindgren, Controller in Berlin: 555-0199.",
        staff("Bo Lindgren"),
    ),
    Ask("li", "dm", "北京今天天气怎么样？", "北京今天晴，3 °C。", weather("Beijing")),
    Ask("li", "dm", "明天呢？", "北京明天有雨，降水概率 80%。", weather("Beijing")),
    Ask(
        "bob",
        "sales",
        "what's the status of ticket OPS-1423?",
        "OPS-1423 is in progress.",
        ticket("OPS-1423"),
    ),
    Ask(
        "bob",
        "sales",
        "weather in Paris on Thursday?",
        "Paris on Thursday: clear, up to 6 °C.",
        weather("Paris"),
    ),
    Ask(
        "ada",
        "hr",
        "what is the minimum wage in Germany this year?",
        "The official rate is on this page.",
        web("Germany statutory minimum wage 2027"),
    ),
    Ask("alice", "general", "will it rain in London tomorrow?", "Yes, an 80% chance.", weather("London")),
]
TUESDAY = [
    Chat("alice", "sales", "Please keep the Northwind discount under 12 percent."),
    Chat("alice", "hr", "The salary review moves to March."),
    Ask(
        "bob",
        "dm",
        "how do I freeze the top row in excel",
        "View, Freeze Panes, Freeze Top Row.",
        web("Excel freeze top row"),
    ),
    Ask("bob", "dm", "and in google sheets?", "View, Freeze, 1 row.", web("Google Sheets freeze top row")),
    Ask(
        "li",
        "dm",
        "出差住宿标准是多少？",
        "国内每晚 600 元 [1]。",
        handbook("出差住宿标准", "hotel limit travel"),
    ),
    Ask("li", "dm", "帮我查一下上海到北京的高铁要多久", "最快约四个半小时。", web("上海 北京 高铁 时长")),
    Ask(
        "ada",
        "dm",
        "is it going to rain in Porto tomorrow?",
        "Yes, an 80% chance in Porto.",
        weather("Porto"),
    ),
    Ask(
        "ada",
        "hr",
        "how long is parental leave here?",
        "16 weeks at full pay [1].",
        handbook("parental leave", "育儿假"),
    ),
    Ask(
        "ada",
        "hr",
        "how does that compare with the legal minimum in Portugal?",
        "The law there gives more.",
        web("Portugal statutory parental leave length"),
    ),
    Ask("li", "sales", "工单 OPS-1507 现在什么状态？", "OPS-1507 在等客户回复。", ticket("OPS-1507")),
    Ask("bob", "sales", "what's 48000 less 12%?", "42,240.", (call("calculate", expression="48000*0.88"),)),
    Ask(
        "alice",
        "general",
        "what's the meal allowance abroad?",
        "35 euros a day [1].",
        handbook("meal allowance abroad", "国外餐费补贴"),
    ),
    Ask(
        "alice",
        "dm",
        "any news on the EU AI Act deadlines?",
        "The next duties apply from August.",
        web("EU AI Act compliance deadlines latest news"),
    ),
]
WEDNESDAY = [
    Chat("bob", "sales", "Their procurement lead asked about data residency again."),
    Chat("li", "general", "厨房开了。"),
    Ask(
        "bob",
        "sales",
        "search the web for Northwind's latest annual report",
        "Here is their annual report.",
        web("Northwind latest annual report"),
    ),
    Ask("bob", "sales", "who is their CEO?", "Their site names the CEO.", web("Northwind CEO")),
    Ask(
        "bob",
        "sales",
        "add to OPS-1423: customer needs it by Friday",
        "Added to OPS-1423.",
        comment("OPS-1423: customer needs it by Friday"),
        writes=1,
    ),
    Ask(
        "bob",
        "dm",
        "what can I spend on a hotel in Paris?",
        "140 euros a night [1].",
        handbook("hotel limit Europe", "欧洲住宿标准"),
    ),
    Ask(
        "bob",
        "dm",
        "find me one near Gare du Nord",
        "Here are three hotels near Gare du Nord.",
        web("hotels near Gare du Nord Paris under 140 euros"),
    ),
    Ask(
        "bob",
        "dm",
        "remind me next month to hand in the receipts",
        "I will remind you.",
        reminder("hand in the receipts"),
    ),
    Ask("li", "dm", "张三的电话是多少？", "张三（研发，上海）：555-0188。", staff("张三")),
    Ask("li", "dm", "东京这周冷吗？", "东京这周最低 -2 °C。", weather("Tokyo")),
    Ask("ada", "dm", "look up ticket IT-2210", "IT-2210 waits for a part.", ticket("IT-2210")),
    Ask(
        "ada",
        "hr",
        "good interview questions for a financial controller?",
        "Here are five good ones.",
        web("financial controller interview questions"),
    ),
    Ask("li", "general", "今天人民币对欧元汇率是多少？", "请看今天的中间价。", web("人民币 欧元 汇率 今日")),
    Ask(
        "alice",
        "dm",
        "what time is it in Tokyo?",
        "It is evening in Tokyo.",
        (call("get_current_time", timezone="Asia/Tokyo"),),
    ),
    daily("bob", "dm", "give me the Paris forecast each morning", "What is the weather in Paris?", "Paris"),
]
THURSDAY = [
    Chat("ada", "hr", "The Porto candidate accepted, and starts on 1 March."),
    Chat("li", "sales", "报价已经发给客户了。"),
    Ask("bob", "dm", "do I need an umbrella today?", "No, Paris is clear today.", weather("Paris")),
    Ask("bob", "dm", "and tomorrow?", "Yes, Paris has an 80% chance of rain.", weather("Paris")),
    Ask(
        "bob",
        "dm",
        "is there a train strike in France this week?",
        "None is announced.",
        web("France SNCF train strike this week"),
    ),
    Ask("li", "dm", "北京周末天气如何？", "北京周末晴，最高 6 °C。", weather("Beijing")),
    Ask("li", "dm", "记住我常驻上海", "记住了。", (call("remember", text="我常驻上海"),)),
    Ask("li", "sales", "那个工单有更新吗？", "OPS-1507 还在等客户回复。", ticket("OPS-1507")),
    Ask(
        "li",
        "sales",
        "查一下增值税专用发票的开票要求",
        "需要税号、地址和开户行。",
        web("增值税专用发票 开票要求"),
    ),
    Ask(
        "ada",
        "hr",
        "does a Portuguese citizen need a work permit in Germany?",
        "No, EU citizens need none.",
        web("EU citizen work permit Germany Portuguese national"),
    ),
    Ask(
        "ada",
        "dm",
        "when is my laptop due for replacement?",
        "After three years [1].",
        handbook("laptop replacement", "笔记本更换"),
    ),
    Ask("ada", "dm", "has my ticket moved?", "IT-2210 still waits for a part.", ticket("IT-2210")),
    Ask("alice", "general", "what's the weather like in Frankfurt?", "Clear, 3 °C.", weather("Frankfurt")),
    Ask("alice", "general", "and tomorrow?", "Rain, with an 80% chance.", weather("Frankfurt")),
]
FRIDAY = [
    Chat("bob", "sales", "Northwind signed, at 10 percent off."),
    Ask("bob", "sales", "is OPS-1423 done?", "OPS-1423 is closed.", ticket("OPS-1423")),
    Ask(
        "alice",
        "sales",
        "sum up this week here",
        "Northwind signed at 10 percent off, and Li sent her quote.",
        (call("read_channel"),),
    ),
    Ask(
        "alice",
        "sales",
        "what's the euro to dollar rate today?",
        "Here is today's reference rate.",
        web("EUR USD exchange rate today"),
    ),
    Ask("li", "sales", "下周上海会下雨吗？", "上海下周以晴为主。", weather("Shanghai")),
    Ask(
        "li",
        "dm",
        "病假需要证明吗？",
        "超过两天需要医院证明 [1]。",
        handbook("病假证明", "sick leave certificate"),
    ),
    Ask("li", "dm", "今年春节放假安排是什么？", "请看国务院的通知。", web("2027年春节放假安排")),
    Ask(
        "ada",
        "dm",
        "weather in Berlin this weekend?",
        "Berlin: rain on Saturday, then clear.",
        weather("Berlin"),
    ),
    Ask(
        "ada",
        "hr",
        "which days are public holidays in Berlin in March?",
        "8 March, and Easter.",
        web("Berlin public holidays March 2027"),
    ),
    Ask(
        "bob",
        "dm",
        "make this more polite: send the signed copy today",
        "Could you send the signed copy today?",
    ),
    Ask(
        "alice",
        "dm",
        "where does Marta Reis work, and what's the weather there?",
        "In Porto, where it is clear.",
        staff("Marta Reis") + weather("Porto"),
    ),
    Ask(
        "bob",
        "general",
        "any good lunch places near King's Cross?",
        "Here are three.",
        web("best lunch restaurants near King's Cross London"),
    ),
    Ask("alice", "general", "what's the status of IT-2301?", "IT-2301 is open.", ticket("IT-2301")),
]
DAYS = [MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY]
