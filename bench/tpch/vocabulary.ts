// The values that the TPC-H specification gives its columns, and that its queries look for.

const split = (text: string, separator: RegExp = /\s+/): string[] => text.split(separator);

export const regions = split("AFRICA,AMERICA,ASIA,EUROPE,MIDDLE EAST", /,/);

export const regionOfNation: Record<string, number> = Object.fromEntries(
  split(
    `ALGERIA 0, ARGENTINA 1, BRAZIL 1, CANADA 1, EGYPT 4, ETHIOPIA 0, FRANCE 3, GERMANY 3, INDIA 2, INDONESIA 2, IRAN 4,
     IRAQ 4, JAPAN 2, JORDAN 4, KENYA 0, MOROCCO 0, MOZAMBIQUE 0, PERU 1, CHINA 2, ROMANIA 3, SAUDI ARABIA 4, VIETNAM 2,
     RUSSIA 3, UNITED KINGDOM 3, UNITED STATES 1`,
    /,\s+/,
  ).map((entry) => [entry.slice(0, -2), Number(entry.at(-1))]),
);

export const segments = split("AUTOMOBILE BUILDING FURNITURE HOUSEHOLD MACHINERY");
export const priorities = split("1-URGENT,2-HIGH,3-MEDIUM,4-NOT SPECIFIED,5-LOW", /,/);
export const instructions = split("COLLECT COD,DELIVER IN PERSON,NONE,TAKE BACK RETURN", /,/);
export const modes = split("AIR,FOB,MAIL,RAIL,REG AIR,SHIP,TRUCK", /,/);

export const typeParts = [
  split("ECONOMY LARGE MEDIUM PROMO SMALL STANDARD"),
  split("ANODIZED BRUSHED BURNISHED PLATED POLISHED"),
  split("BRASS COPPER NICKEL STEEL TIN"),
];

export const containerParts = [split("JUMBO LG MED SM WRAP"), split("BAG BOX CAN CASE DRUM JAR PACK PKG")];

/** As many as the specification has, so that a search for one is as selective. */
export const colours = split(
  `amber apricot aqua ash auburn azure beige berry black blue blush brass brick bronze brown buff camel caramel carmine cedar
   celadon cerise charcoal cherry chestnut cinnamon claret clay cobalt cocoa copper coral cream crimson cyan denim ebony ecru
   emerald fern flax forest fuchsia garnet ginger gold granite green grey hazel heather honey indigo ivory jade khaki lemon
   lilac lime magenta mahogany maroon mauve mint moss mustard navy ochre olive onyx orange peach pearl pewter pine pink plum
   purple red rose ruby rust saffron sage sand scarlet sepia silver slate teal violet white`,
);

export const filler = split(
  `about above accounts across after against along among around behind beside bold brisk busy calm careful cartons crates
   daily deposits dockets drift early even express final freight gather idle invoices ironic late ledgers linger manifests
   orders packages pallets parcels pending quiet regular requests rest settle silent slow special steady swift tallies under
   unusual wait wander`,
);
