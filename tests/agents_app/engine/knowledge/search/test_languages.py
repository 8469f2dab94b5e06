"""Search in each of a workspace's languages, whether or not an article states its own."""

import unicodedata

import pytest

from tests.support.search import Library

#: By language: an article about fees for transfers, and one about a lost card.
TEXTS = {
    "en": ("# Transfer fees\n\nThe fee for a transfer is $5.", "# Lost cards\n\nBlock it in the app."),
    "es": (
        "# Comisiones\n\nLa comisión por una transferencia es de 5 €.",
        "# Tarjeta perdida\n\nPuede bloquear la tarjeta de su cuenta en la aplicación.",
    ),
    "fr": ("# Frais\n\nLes virements sont facturés 5 €.", "# Carte volée\n\nVous pouvez la bloquer."),
    "de": ("# Gebühren\n\nEine Überweisung kostet 5 €.", "# Karte verloren\n\nSie können die Karte sperren."),
    "pt-BR": ("# Tarifas\n\nAs transações não são grátis.", "# Cartão roubado\n\nVocê pode ligar."),
    "ru": ("# Комиссии\n\nКомиссия за перевод составляет 50 рублей.", "# Потеря карты\n\nЗаблокируйте её."),
    "hi": ("# शुल्क\n\nहर ट्रांसफ़र पर ₹५० का शुल्क लगता है।", "# खोया कार्ड\n\nअपने खाते के debit cards को बंद करें।"),
    "ar": ("# الرسوم\n\nرُسُوم التحويل خمسة دراهم.", "# البطاقة المفقودة\n\nأوقف البطاقة في التطبيق."),
    "zh": ("# 转账手续费\n\n每笔境外转账收取五元手续费。", "# 银行卡挂失\n\n银行卡丢失后请在三天内挂失。"),
    "ja": (
        "# 振込手数料\n\n振込の手数料は五百円です。",
        "# カードの紛失\n\nキャッシュカードをなくしたときは停止します。",
    ),
    "ko": ("# 송금 수수료\n\n송금 수수료는 오백 원입니다.", "# 카드 분실\n\n카드를 분실하면 정지하세요."),
    "th": ("# ค่าธรรมเนียม\n\nค่าธรรมเนียมการโอนเงินคือห้าบาท", "# บัตรหาย\n\nอายัดบัตรได้ในแอป"),
    "vi": ("# Phí chuyển khoản\n\nPhí là năm nghìn đồng.", "# Mất thẻ\n\nHãy khóa thẻ của bạn."),
}


@pytest.fixture(scope="module", params=["stated", "not stated"])
def library(request):
    texts = {
        f"{language}/{name}.md": f"---\nlanguage: {language}\n---\n{text}"
        if request.param == "stated"
        else text
        for language, pair in TEXTS.items()
        for name, text in zip(("fees", "lost"), pair, strict=True)
    }
    return Library(texts, list(TEXTS))


@pytest.mark.parametrize(
    ("query", "path"),
    [
        ("what are the fees for transferring", "en/fees"),
        ("¿Cuál es la comisión de las transferencias?", "es/fees"),
        ("comision", "es/fees"),
        (unicodedata.normalize("NFD", "aplicación"), "es/lost"),
        ("aplicacion", "es/lost"),
        ("cuentas", "es/lost"),
        ("combien pour un virement", "fr/fees"),
        ("ma carte est volee", "fr/lost"),
        ("bloquée", "fr/lost"),
        ("Was kosten Überweisungen?", "de/fees"),
        ("gebuhr", "de/fees"),
        ("Gebuehren", "de/fees"),
        ("cartao roubado", "pt-BR/lost"),
        ("какая комиссия за переводы", "ru/fees"),
        ("ट्रांसफर का शुल्क कितना है?", "hi/fees"),
        ("मेरा कार्ड खो गया", "hi/lost"),
        ("खातों", "hi/lost"),
        ("debit card", "hi/lost"),
        ("رسوم التحويل", "ar/fees"),
        ("境外转账的手续费是多少？", "zh/fees"),
        ("我的银行卡丢了怎么办", "zh/lost"),
        ("振込の手数料はいくらですか", "ja/fees"),
        ("ｶｰﾄﾞをなくしました", "ja/lost"),
        ("수수료가 얼마예요", "ko/fees"),
        ("โอนเงินมีค่าธรรมเนียมเท่าไหร่", "th/fees"),
        ("บัตรหายทำอย่างไร", "th/lost"),
        ("phi chuyen khoan", "vi/fees"),
    ],
)
async def test_a_query_finds_the_article_in_its_language(library, query, path):
    assert await library.best(query) == f"{path}.md"


@pytest.mark.parametrize(
    "query",
    [
        "hola, ¿qué tal?",
        "¿qué tiempo hace en París?",
        "de la",
        "is it in the",
        "नमस्ते, आज मौसम कैसा है?",
        "你好",
        "巴黎今天天气怎么样",
        "こんにちは",
        "パリの天気はどうですか",
        "วันนี้อากาศเป็นอย่างไร",
    ],
)
async def test_small_talk_finds_nothing_in_any_language(library, query):
    assert await library.paths(query) == []


async def test_digits_of_any_script_are_the_same_number():
    assert await Library({"a.md": TEXTS["hi"][0]}, ["hi"]).paths("50") == ["a.md"]


@pytest.mark.parametrize(("language", "path"), [("en", "en.md"), ("es-MX", "es.md"), ("fr", "en.md")])
async def test_of_two_translations_the_one_in_the_readers_language_is_first(language, path):
    texts = {
        "en.md": "# EcoCard\n\nThe EcoCard plants trees.",
        "es.md": "# EcoCard\n\nLa EcoCard planta árboles con cada compra que usted hace.",
    }
    assert await Library(texts, ["en", "es"]).best("EcoCard", language=language) == path


async def test_an_article_may_state_a_language_that_the_workspace_lacks():
    texts = {
        "es.md": f"---\nlanguage: es\n---\n{TEXTS['es'][0]}",
        "xx.md": "---\nlanguage: sw\n---\nAda za benki",
    }
    assert await Library(texts).paths("transferencias") == ["es.md"]
    assert await Library(texts).paths("ada") == ["xx.md"]


@pytest.mark.parametrize(
    ("language", "query"), [("es", "transferencias"), ("ru", "переводы"), ("hi", "शुल्कों"), ("ar", "تحويل")]
)
async def test_a_language_is_recognised_though_neither_the_article_nor_the_workspace_names_it(
    language, query
):
    assert await Library({"a.md": TEXTS[language][0]}).paths(query) == ["a.md"]


async def test_a_table_with_no_grammar_is_read_in_the_workspaces_language():
    table = "# Charges\n\n| Plan | Monthly |\n|---|---|\n| LA Metro | $5 |\n| Des Moines | $7 |"
    assert await Library({"a.md": table}).paths("charging") == ["a.md"]
