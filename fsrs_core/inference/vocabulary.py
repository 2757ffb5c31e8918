"""Everyday words for what can be seen from above."""

_BY_THEME = {
    "water": """sea, ocean, lake, pond, reservoir, river, stream, canal, estuary, delta, lagoon,
        bay, reef, island, coast, beach, waves, flood, dam, fish farm, salt pan, open water""",
    "wetland": "wetland, marsh, swamp, peat bog, mangrove, mud flat, reed bed",
    "bare": """desert, sand dunes, bare land, bare soil, bare rock, gravel, cliff, canyon, mountain,
        hill, volcano, lava, burn scar, landslide, glacier, snow, sea ice, cloud, shadow""",
    "plants": """forest, woodland, broadleaf trees, conifer trees, rain forest, clear cut, shrub
        land, scrub, heath, savanna, tundra, grass land, meadow, pasture, lawn, hedge, vegetation,
        sparse vegetation""",
    "farming": """farm, farmland, crop field, arable land, annual crop, permanent crop, fallow
        field, ploughed field, rice paddy, wheat, maize, vineyard, orchard, olive grove, palm
        plantation, terrace, circular irrigation, greenhouse, barn""",
    "housing": """city, town, village, suburb, houses, apartment blocks, dense residential area,
        medium residential area, sparse residential area, mobile home park, informal settlement,
        refugee camp, rural settlement, urban fabric, high rise, low rise, roof, damaged
        buildings, built up area""",
    "public": """commercial district, shopping mall, office building, school, campus, hospital,
        church, temple, palace, castle, town square, cemetery, prison, hotel, resort, garden, city
        park""",
    "sport": """stadium, football field, soccer pitch, baseball diamond, basketball court, tennis
        court, golf course, running track, race course, swimming pool, playground, ground""",
    "industry": """industrial zone, factory, warehouse, refinery, storage tanks, oil well, power
        station, electric substation, solar panels, wind turbine, water treatment plant, quarry,
        open pit mine, landfill, construction site, scrap yard""",
    "transport": """road, street, dirt track, highway, freeway, intersection, interchange,
        roundabout, overpass, viaduct, bridge, toll booth, parking lot, cars, trucks, railway,
        railway station, rail yard, airport, runway, airplane, hangar, helipad, harbor, port,
        marina, pier, ship, boats, shipping containers""",
}
TERMS = tuple(" ".join(term.split()) for terms in _BY_THEME.values() for term in terms.split(","))
