export const PLACES = [
  "harbour",
  "orchard",
  "quarry",
  "foundry",
  "library",
  "airfield",
  "vineyard",
  "observatory",
  "bakery",
  "sawmill",
  "clinic",
  "theatre",
];

/** Each with a question that asks for it in other words, and names only its place. */
export const THINGS = [
  ["gate code", "Which number opens the barrier at the PLACE?"],
  ["wifi password", "How do I get my laptop online at the PLACE?"],
  ["contact name", "Who should we speak to at the PLACE?"],
  ["parking spot", "Where can the van be left at the PLACE?"],
  ["invoice number", "Which reference goes on the bill for the PLACE?"],
  ["radio channel", "What do we tune the walkie-talkies to at the PLACE?"],
  ["locker label", "Where do I stow my coat at the PLACE?"],
  ["alarm word", "What do I tell security if the siren goes off at the PLACE?"],
] as const;

export const VALUES = [
  "kestrel",
  "juniper",
  "basalt",
  "saffron",
  "marlin",
  "cobalt",
  "thistle",
  "walnut",
  "heron",
  "garnet",
  "sorrel",
  "pewter",
];

export const CHORES = [
  "repaint the stairs",
  "service the boiler",
  "count the stock",
  "clear the gutters",
  "test the lights",
  "order gravel",
  "mend the fence",
  "train the new crew",
  "book a skip",
  "check the drains",
];
export const DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday"];

/** Small talk between the facts. It names the same places and things, and gives no value. */
export const TALK = [
  [
    "We need to CHORE at the PLACE on DAY. Can you put that in the plan?",
    "It is in the plan for DAY. Allow half a day, and bring the usual tools.",
  ],
  [
    "How long would it take to CHORE?",
    "With two people, about a morning. It goes faster if the site is cleared first.",
  ],
  ["The visit to the PLACE has moved to DAY.", "Understood. I have moved the visit and told the crew."],
  ["Remind me to ask about the THING when I am next at the PLACE.", "I will remind you on DAY, before you set out."],
  ["It rained all DAY, so nobody managed to CHORE.", "Then it rolls over to next week. Nothing else depends on it."],
  ["Could we CHORE and still finish by DAY?", "Yes, if the delivery comes on time. Otherwise it slips by a day."],
] as const;
