"""The libraries that we are measured against, each on one core and with its input made ready."""

import cv2
import numpy as np
import wisardpkg

cv2.setNumThreads(1)


def lbph_fit(images, labels):
    recogniser = cv2.face.LBPHFaceRecognizer_create(radius=2, neighbors=8, grid_x=4, grid_y=4)
    recogniser.train(list(images), labels.astype(np.int32))
    return recogniser


def lbph_predictor(training, images):
    recogniser = lbph_fit(*training)
    return lambda: [recogniser.predict(image)[0] for image in images]


def wisard_predictor(training, images):
    """WiSARD with 28-bit tuples and bleaching. Thresholding and packing are not timed."""

    def packed(images, labels):
        data = wisardpkg.DataSet()
        for bits, label in zip(images.reshape(len(images), -1) > 127, labels, strict=True):
            data.add(bits.view(np.uint8).tolist(), str(label))
        return data

    wisard, data = wisardpkg.Wisard(28), packed(images, [""] * len(images))
    wisard.train(packed(*training))
    return lambda: wisard.classify(data)
