"""What the reader knows of English, whatever the domain."""

_UNITS = "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen"
NUMBERS = {word: str(number) for number, word in enumerate(f"{_UNITS} seventeen eighteen nineteen".split())} | {
    word: str(10 * tens) for tens, word in enumerate("twenty thirty forty fifty sixty seventy eighty ninety".split(), 2)
}

CURRENCIES = {"£": ("pound", "pounds"), "$": ("dollar", "dollars"), "€": ("euro", "euros")}

OPPOSITES = {"yes": "no", "no": "yes", "true": "false", "false": "true"}
# Values that name a state, which texts put in their own words.
STATES = frozenset({"", "none", "dontcare", "dont_care", *OPPOSITES})

# These end a negation's scope, and no gap in a pattern crosses them.
BREAKS = frozenset(
    ". , ; : ! ? and but although though however while whilst yet because due since unless whereas despite".split()
)
CONTINUE_NEGATION = frozenset({"or", "nor"})
NEGATING_WORDS = frozenset(
    "not no never rarely seldom neither nor cannot without hardly scarcely barely nowhere "
    "nothing none nobody lack lacks lacking "
    "isnt arent wasnt dont doesnt didnt wont cant wouldnt aint".split()
)
# A negation is spent on these: "not a good pub" is a pub.
JUDGEMENTS = frozenset("good great best bad worst ideal nice typical ordinary usual average quality perfect".split())
# After a negation, these open a statement that is denied as a whole.
FRAMES = frozenset({"true", "say", "mean", "case", "claim"})
# What follows these is taken for granted: "you cannot fault its low prices".
POSSESSIVES = frozenset({"its", "their"})
NEGATING_PREFIXES = frozenset({"non", "un", "anti"})

# The rest are patterns.
NEGATIONS = [
    *sorted(NEGATING_WORDS),
    "(far|miles|away|a long way|a far cry) (away)? from",
    "anything but",
    "no one|not (known|famous|noted) for (its|their)",
    "(hard|difficult|impossible|wrong|a stretch) to (call|describe|say|recommend)",
    "(rather than|instead of|unlike|other than|no longer|opposite of)",
    "(used to|formerly|previously|once a|once an|was once|fails to|failed to|refuses to|stopped)",
]
FALSE_NEGATIONS = [
    "not (only|just|merely|simply|to mention|to be missed|forget|miss|hesitate|beat|go wrong|matter|mind|worry)",
    "(cannot|cant|dont|wont) (beat|go wrong|miss|forget)",
    "(not|never|cannot) (find|get|ask for|do) (a|any)? (better|finer|nicer)",
    "no (doubt|wonder|further|farther|better|matter|surprise|frills|nonsense|fuss)",
    "(cannot|not|never) (stop|fail|fails|get enough|recommend it enough|praise it enough|help but)",
    "no (need|reason) (to (leave|worry|book)|not to)",
    "(why not|nothing but|none other than|without a? doubt|nothing beats|nothing short of|believe it or not)",
]
# These take back what was just said: "cheap it is not".
RETRACTIONS = [
    "(it|this|this place|they) (certainly|definitely|sure|surely|really)? (is|are|ai) not (.|,|;|!|but|though)",
    "(,|\\?|:) (not|never) (here|there|this one|this place|so much|exactly|really|at all)? (.|!)",
    "(look|go|eat|try|head) (elsewhere|somewhere else)",
    "(is|are) not (for you|the place for you|the place .|it .|the one .)",
    "(:|\\?) (no|nope|not really|hardly|not at all|far from it) (.|,|;|!)",
]
