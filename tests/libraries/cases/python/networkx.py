import networkx as nx


def run() -> dict:
    """Paths, centrality, communities and a topological order."""
    graph = nx.les_miserables_graph()
    centrality = nx.betweenness_centrality(graph)
    steps = nx.DiGraph([("fetch", "build"), ("build", "test"), ("build", "docs"), ("test", "ship")])
    return {
        "path": nx.shortest_path(graph, "Napoleon", "Gavroche", weight="weight"),
        "central": [[name, round(centrality[name], 9)] for name in sorted(graph, key=centrality.get)[-5:]],
        "communities": sorted(map(sorted, nx.community.greedy_modularity_communities(graph))),
        "order": list(nx.lexicographical_topological_sort(steps)),
    }
