"""What English abbreviations, units and symbols stand for. Alternatives are separated by bars, likeliest first."""

# Titles come before a name, so their full stop never ends a sentence.
TITLES = {
    "mr": "mister", "mrs": "missus", "messrs": "messieurs", "dr": "doctor", "st": "saint", "mme": "madame",
    "mlle": "mademoiselle", "capt": "captain", "col": "colonel", "gen": "general", "lieut": "lieutenant",
    "gov": "governor", "prof": "professor", "rev": "reverend", "hon": "honorable", "mt": "mount", "vol": "volume",
}  # fmt: skip

# These are not words, so they are expanded with or without a full stop.
ALWAYS = {
    **{short: TITLES[short] for short in ("mr", "mrs", "mme", "mlle", "capt", "lieut", "mt")},
    "dr": "doctor|drive", "st": "saint|street", "messrs": "messieurs|messrs", "ms": "ms|miss", "jr": "junior",
    "sr": "senior|sister", "sgt": "sergeant", "lt": "lieutenant", "esq": "esquire", "etc": "et cetera",
    "&c": "et cetera", "vs": "versus|v s", "viz": "namely|viz", "cf": "compare|c f", "ltd": "limited",
    "dept": "department", "approx": "approximately", "rd": "road", "blvd": "boulevard", "ft": "feet|fort|foot",
    "pp": "pages|p p", "govt": "government", "ok": "okay", "e.g": "for example|e g", "i.e": "i e|that is",
    "ph.d": "p h d", "phd": "p h d", "w/o": "without", "n/a": "n a|not applicable",
}  # fmt: skip

# These are expanded only before a full stop, and may still be said as they are written.
WITH_STOP = {
    **{short: TITLES[short] for short in ("col", "gen", "gov", "prof", "rev", "hon", "vol")},
    "sen": "senator", "rep": "representative", "maj": "major", "pres": "president", "ave": "avenue", "co": "company",
    "corp": "corporation", "inc": "incorporated", "bros": "brothers", "fig": "figure", "ch": "chapter",
    "chap": "chapter", "v": "versus", "jan": "january", "feb": "february", "mar": "march", "apr": "april",
    "jun": "june", "jul": "july", "aug": "august", "sep": "september", "sept": "september", "oct": "october",
    "nov": "november", "dec": "december", "mon": "monday", "tue": "tuesday", "tues": "tuesday", "wed": "wednesday",
    "thu": "thursday", "thurs": "thursday", "fri": "friday",
}  # fmt: skip

BEFORE_NUMBER = {"no": "number", "nos": "numbers", "p": "page"}
SCALES = {"k": "thousand", "m": "million", "mn": "million", "b": "billion", "bn": "billion", "tn": "trillion"}

AFTER_NUMBER = {
    "kg": "kilograms|kilogram|kilos", "g": "grams|gram", "mg": "milligrams|milligram", "lb": "pounds|pound",
    "lbs": "pounds", "oz": "ounces|ounce", "km": "kilometers|kilometer", "m": "meters|meter|million|minutes",
    "cm": "centimeters|centimeter", "mm": "millimeters|millimeter", "ft": "feet|foot", "mi": "miles|mile",
    "l": "liters|liter", "ml": "milliliters|milliliter", "mph": "miles per hour|miles an hour",
    "km/h": "kilometers per hour|kilometers an hour", "h": "hours|hour", "hr": "hours|hour", "hrs": "hours",
    "min": "minutes|minute", "mins": "minutes", "sec": "seconds|second", "s": "seconds|second",
    "ms": "milliseconds|millisecond", "hz": "hertz", "khz": "kilohertz", "mhz": "megahertz", "ghz": "gigahertz",
    "kb": "kilobytes|kilobyte", "mb": "megabytes|megabyte", "gb": "gigabytes|gigabyte|gigs",
    "tb": "terabytes|terabyte", "kw": "kilowatts|kilowatt", "w": "watts|watt", "v": "volts|volt", "db": "decibels",
    "k": "k|thousand", "bn": "billion", "x": "times|x", "p": "p|pence", "am": "a m", "pm": "p m",
    "°c": "degrees celsius|degrees|degrees centigrade", "°f": "degrees fahrenheit|degrees",
}  # fmt: skip

SYMBOLS = {
    "&": "and", "%": "percent|per cent", "+": "plus", "=": "equals|is", "@": "at", "#": "number|hashtag|hash|",
    "°": "degrees|degree", "§": "section", "×": "times|by", "÷": "divided by", "±": "plus or minus", "¢": "cents|cent",
    "$": "dollars|dollar", "£": "pounds|pound", "€": "euros|euro", "¥": "yen",
}  # fmt: skip

IN_ADDRESSES = {
    ".": "dot", "/": "slash", ":": "colon", "@": "at", "-": "dash|hyphen|", "_": "underscore", "?": "question mark",
    "~": "tilde", "www": "w w w", "http": "h t t p", "https": "h t t p s", "edu": "e d u|edu",
    "com": "com", "org": "org", "net": "net", "gov": "gov",
}  # fmt: skip

MONTHS = frozenset(
    "january february march april may june july august september october november december "  # noqa: SIM905
    "jan feb mar apr jun jul aug sep sept oct nov dec".split()
)
# What a Roman numeral counts when it is read as a cardinal.
DIVISIONS = frozenset(
    "chapter chap book part volume vol act scene canto letter section article war phase type stage class".split()  # noqa: SIM905
)
