"""Worlds of real photos: kinds across photos, and one scene from many viewpoints."""

from amwi_ros.research.pretraining.corpus import FIRST_KIND, Corpus, Place
from amwi_ros.research.pretraining.scenes import UNSURE, Random, Scene, Size, pick, view_of
from amwi_ros.research.pretraining.world import CLASSES, QUERIES, Concept, World, lesson_order


def kinds(corpus: Corpus, size: Size, random: Random) -> World:
    """Each class is a category, taught in some photos and looked for in others."""
    teaches, used = random.random(len(corpus)) < 0.45, set[int]()
    split = {
        one: places for one, places in corpus.shown.items() if len({teaches[index] for index, _ in places[:30]}) == 2
    }
    categories = corpus.categories(split, CLASSES, pick(random, [1, 1, 0.6, 0.2]), random)

    def fresh(category: int, teaching: bool = False) -> Place:
        options = [place for place in split[category] if teaches[place[0]] == teaching]
        used.add((place := corpus.large([one for one in options if one[0] not in used] or options, random))[0])
        return place

    def view(place: Place, turned: float = 0) -> Scene:
        return view_of(corpus.scene(place[0]), size, random, place[1], _angle(random, turned))

    places = [(number, fresh(categories[number], teaching=True)) for number in lesson_order(random)]
    concepts = [Concept(corpus.thing(place), True, category=categories[number]) for number, place in places[:CLASSES]]
    corrections, queries = [], []
    if random.random() < 0.4:  # a false alarm, of another kind or even of its own, and frames that show it again
        number = int(random.integers(CLASSES))
        place = fresh(categories[number] if random.random() < 0.5 else pick(random, categories))
        scene = corpus.scene(place[0])
        concepts[number].ruled_out = {
            one.identity for one in scene.things if corpus.same(one.category, categories[number])
        }
        concepts[number].ruled_out -= {UNSURE, *(corpus.thing(taught).identity for _, taught in places)}
        corrections, queries = [(number, view(place))], [view(place)]
    if random.random() < 0.3:
        corrections.append((int(random.integers(CLASSES)), view(fresh(pick(random, list(split))))))
    while len(queries) < QUERIES:
        category = pick(random, categories if random.random() < 0.85 else list(split))
        queries.append(view(fresh(category), turned=0.08))
    return World(concepts, [(number, view(place)) for number, place in places], corrections, queries)


def rivals(corpus: Corpus, size: Size, random: Random) -> World:
    """Each class is one of COCO's, taught once. Half of the frames show the most similar other kinds."""
    several = {one: places for one, places in corpus.shown.items() if len({index for index, _ in places}) > 2}
    categories = corpus.categories(several, CLASSES, 1, random)
    places = [corpus.large(several[one], random) for one in categories]

    def view(place: Place) -> Scene:
        return view_of(corpus.scene(place[0]), size, random, place[1])

    def another(number: int) -> Place:
        return corpus.large([one for one in several[categories[number]] if one[0] != places[number][0]], random)

    queries = [view(another(number % CLASSES)) for number in range(QUERIES // 2)]
    queries += [view(corpus.rival(categories[-number % CLASSES], random)) for number in range(1, 1 + QUERIES // 2)]
    concepts = [Concept(corpus.thing(place), True, category=one) for place, one in zip(places, categories, strict=True)]
    return World(concepts, list(enumerate(map(view, places))), [], queries)


def viewpoints(corpus: Corpus, size: Size, random: Random) -> World:
    """Each class is one object or region of a photo, as in a video."""
    places = [corpus.large(corpus.shown[one], random) for one in corpus.categories(corpus.shown, CLASSES, 0.4, random)]
    scenes = [corpus.scene(index) for index, _ in places]
    concepts = [Concept(corpus.thing(place), kind=False) for place in places]
    for concept, scene in zip(concepts, scenes, strict=True):
        if random.random() < 0.5:  # two regions of one cluster may be parts of one wall
            others = (one for one in scene.things if concept.category < FIRST_KIND or one.category != concept.category)
            concept.ruled_out = {one.identity for one in others} - {UNSURE, concept.thing.identity}

    def view(number: int, turned: float) -> Scene:
        return view_of(scenes[number], size, random, places[number][1], _angle(random, turned))

    queries = [view(number % CLASSES, 0.2) for number in range(QUERIES - 4)]
    for concept in random.permutation(CLASSES)[:4]:  # strangers
        index, value = corpus.large(corpus.shown[concepts[concept].thing.category], random)
        queries.append(view_of(corpus.scene(index), size, random, value))
    return World(concepts, [(number, view(number, 0)) for number in lesson_order(random)], [], queries)


def distances(corpus: Corpus, size: Size, random: Random) -> World:
    """Each class is one small object of a photo, taught from near and looked for in the whole."""
    places = [pick(random, corpus.small) for _ in range(CLASSES)]
    scenes = [corpus.scene(index) for index, _ in places]
    lessons = [
        (number, view_of(scenes[number], size, random, places[number][1], nearest=5)) for number in range(CLASSES)
    ]
    queries = [
        view_of(scenes[number % CLASSES], size, random, places[number % CLASSES][1], nearest=1.2)
        for number in range(QUERIES)
    ]
    return World([Concept(corpus.thing(place), kind=False) for place in places], lessons, [], queries)


def _angle(random: Random, turned: float) -> float:
    return pick(random, [90, 180, 270, random.uniform(0, 360)]) if random.random() < turned else 0
