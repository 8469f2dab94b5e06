from django.db import migrations, models


class Migration(migrations.Migration):

    dependencies = [
        ('scorecard', '0001_initial'),
    ]

    operations = [
        migrations.AddField(
            model_name='progress',
            name='left_out',
            field=models.TextField(db_default='', default=''),
        ),
    ]
