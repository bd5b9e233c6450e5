"""From a model to hardware: boards, layouts that fit, estimates, bitstreams and export."""
