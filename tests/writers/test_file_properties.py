"""Metadata and accessibility tags of Word and PDF files."""

import zipfile

import docx
from pypdf import PdfReader


def test_word_output_has_no_template_metadata(run_small_study, tmp_path):
    run_small_study().save(tmp_path / "a.docx")
    document = docx.Document(tmp_path / "a.docx")
    assert document.core_properties.created is document.core_properties.modified is None
    assert document.settings.element.xpath("//w:compatSetting[@w:name='compatibilityMode']/@w:val") == ["15"]
    with zipfile.ZipFile(tmp_path / "a.docx") as archive:
        assert "thumbnail" not in str(archive.namelist()) + archive.read("_rels/.rels").decode()


def test_the_pdf_is_tagged(run_small_study, tmp_path):
    run_small_study().save(tmp_path / "a.pdf")
    root = PdfReader(tmp_path / "a.pdf").trailer["/Root"]
    assert root["/MarkInfo"]["/Marked"]
    assert root["/StructTreeRoot"]["/K"]
