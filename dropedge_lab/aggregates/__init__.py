"""Features that the graph gives each node, for trees and for GNNs."""
