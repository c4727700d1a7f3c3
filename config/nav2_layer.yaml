# Feeds Nav2's semantic segmentation layer. Merge it into your costmap, and put in the names that you taught.
local_costmap:
  local_costmap:
    ros__parameters:
      plugins: [semantic_segmentation_layer, inflation_layer]
      semantic_segmentation_layer:
        plugin: semantic_segmentation_layer::SemanticSegmentationLayer
        enabled: true
        observation_sources: camera
        camera:
          segmentation_topic: /amwi/mask
          confidence_topic: /amwi/confidence
          labels_topic: /amwi/label_info
          pointcloud_topic: /amwi/cloud
          max_obstacle_distance: 5.0
          min_obstacle_distance: 0.3
          tile_map_decay_time: 5.0
          class_types: [drive_on, avoid]
          drive_on:
            classes: [background, floor]
            base_cost: 0
            max_cost: 0
          avoid:
            classes: [cable, puddle]
            base_cost: 150
            max_cost: 254
            mark_confidence: 128
            samples_to_max_cost: 3
